FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unreleased
RUN CGO_ENABLED=0 go build -trimpath -o /image/usr/local/bin/pawl \
        -ldflags "-s -w -X $(go list -m)/internal/cli.release=$VERSION" ./cmd/pawl \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /image/tmp \
    && install -d -o 65532 -g 65532 /image/work

# It holds pawl alone. For tools that are programs, copy pawl into an image that has them.
FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/local/bin HOME=/work
WORKDIR /work
EXPOSE 8470
ENTRYPOINT ["pawl"]
