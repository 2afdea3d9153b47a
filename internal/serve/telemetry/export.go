package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/pawl/pawl/internal/journal"
)

const (
	contentVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	// flushWithin bounds what a collector that is down adds to a command.
	flushWithin = 3 * time.Second
)

func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// exporting gives the options of the exporter, if the environment asks for one.
func exporting() (options []otlptracehttp.Option, asked bool, err error) {
	exporter := setting("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT"))
	protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
	switch {
	case setting("OTEL_SDK_DISABLED") == "true" || exporter == "none" || exporter == "" && endpoint == "":
		return nil, false, nil
	case exporter != "" && exporter != "otlp":
		return nil, false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and pawl has only otlp and none", exporter)
	case protocol != "http/protobuf" && protocol != "http/json":
		return nil, false, fmt.Errorf("the OTLP protocol is %q, and pawl has only http/protobuf and http/json", protocol)
	case endpoint == "":
		// The specification's default is plain HTTP, and the library's is not.
		return []otlptracehttp.Option{otlptracehttp.WithInsecure()}, true, nil
	}
	// The library would pass over such an endpoint, and send to its default.
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, false, errors.New("the OTLP endpoint must be an http or https URL with a host")
	}
	return nil, true, nil
}

// NewTracer gives nil, having done nothing, unless the OTEL_* variables ask for spans.
func NewTracer(ctx context.Context, store journal.Store, version string, log *slog.Logger) (*Tracer, error) {
	options, asked, err := exporting()
	if !asked {
		return nil, err
	}
	seldom := &rate.Sometimes{Interval: time.Minute}
	complain := func(err error) { seldom.Do(func() { log.Warn("spans can't be sent", "error", err) }) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(complain))
	// The library quotes a setting that it can't read, which may be a header with a key.
	otel.SetLogger(funcr.New(func(_, said string) { log.Warn("an OTEL_* variable is passed over", "error", said) },
		funcr.Options{RenderArgsHook: func([]any) []any { return nil }}))
	exporter, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, err
	}
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "pawl"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("part of OTEL_RESOURCE_ATTRIBUTES is passed over", "error", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(about), sdk.WithIDGenerator(ids{}))
	return &Tracer{
		tracer: provider.Tracer("github.com/pawl/pawl"), provider: provider, store: store, complain: complain,
		content: slices.Contains([]string{"true", "span_only", "span_and_event"}, setting(contentVariable)),
	}, nil
}

// Close sends the spans that are still held.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushWithin)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		t.complain(err)
	}
}
