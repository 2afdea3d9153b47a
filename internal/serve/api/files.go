package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/serve/service"
)

// uploadWithin is how long the largest file has to arrive.
const uploadWithin = 5 * time.Minute

// fileReference is [file.File] as the API describes it.
type fileReference struct {
	Digest    string `json:"digest" doc:"The SHA-256 of the bytes, in hex."`
	MediaType string `json:"media_type" doc:"What the bytes are, whatever the request's header said."`
	Size      int64  `json:"size" doc:"In bytes."`
}

// upload leaves the body unread, where huma would keep a copy of it.
type upload struct{ request *http.Request }

func (u *upload) Resolve(ctx huma.Context) []error {
	u.request, _ = humago.Unwrap(ctx)
	_ = ctx.SetReadDeadline(time.Now().Add(uploadWithin)) // Only a test's recorder has no deadlines.
	return nil
}

func (a *API) fileRoutes() {
	contents := map[string]*huma.MediaType{}
	for _, mediaType := range file.MediaTypes {
		contents[mediaType] = &huma.MediaType{}
	}
	route(a, service.Start, huma.Operation{
		OperationID: "upload", Method: http.MethodPost, Path: "/files", Tags: []string{"Runs"}, Summary: "Upload a PDF or an image",
		Description:   "The body is the file, of up to 32 MiB. For 24 hours, the same token can put the answer where an input or a signal has a file.",
		DefaultStatus: http.StatusCreated, Errors: []int{http.StatusUnprocessableEntity},
	}, func(ctx context.Context, who core.Person, in *upload) (*body[fileReference], error) {
		f, err := a.service.Upload(ctx, who, in.request.Body, in.request.ContentLength)
		return answer(fileReference{f.Digest.String(), f.MediaType, f.Size}, err)
	})
	a.Spec().Paths[Prefix+"/files"].Post.RequestBody = &huma.RequestBody{Required: true, Content: contents}

	route(a, service.Browse, huma.Operation{
		OperationID: "download", Method: http.MethodGet, Path: "/runs/{run}/files/{file}", Tags: []string{"Runs"}, Summary: "Give one of a run's files",
		Errors:    []int{http.StatusNotFound, http.StatusGone},
		Responses: map[string]*huma.Response{"200": {Description: "Its bytes", Content: contents}},
	}, func(ctx context.Context, who core.Person, in *struct {
		OfRun
		File string `path:"file" doc:"The file's digest."`
	}) (*huma.StreamResponse, error) {
		f, write, err := a.service.File(ctx, who, in.Run, in.File)
		if err != nil {
			return nil, err
		}
		header := http.Header{
			"Content-Type": {f.MediaType}, "Content-Length": {strconv.FormatInt(f.Size, 10)},
			"Content-Disposition": {"attachment; filename=" + f.Name()}, "X-Content-Type-Options": {"nosniff"},
		}
		return a.stream(header, func(w *lazyWriter, _ *http.Request) error { return write(w) }), nil
	})
}
