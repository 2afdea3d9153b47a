// Package otlptest is an OTLP/HTTP receiver on loopback, for tests.
package otlptest

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span is one that was received. Its attributes include its resource's.
type Span struct {
	Name, Trace, ID, Parent string
	Failed                  bool
	Attributes              map[string]string
}

// Receiver keeps all that it is sent.
type Receiver struct {
	*httptest.Server
	mu    sync.Mutex
	spans []Span
	raw   []byte
}

// New starts a receiver, which ends with the test.
func New(t testing.TB) *Receiver {
	r := &Receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(request.Body)
		if err := proto.Unmarshal(body, &export); err != nil || request.URL.Path != "/v1/traces" {
			t.Errorf("the request for %s is not an export of spans: %v", request.URL, err)
		}
		w.Header().Set("Content-Type", "application/x-protobuf")
		r.keep(body, &export)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *Receiver) keep(body []byte, export *collector.ExportTraceServiceRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raw = append(r.raw, body...)
	for _, resource := range export.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				span := Span{
					Name: s.Name, Trace: hex.EncodeToString(s.TraceId), ID: hex.EncodeToString(s.SpanId), Parent: hex.EncodeToString(s.ParentSpanId),
					Failed: s.Status.GetCode() == trace.Status_STATUS_CODE_ERROR, Attributes: map[string]string{},
				}
				for _, a := range slices.Concat(resource.Resource.Attributes, s.Attributes) {
					span.Attributes[a.Key] = text(a.Value)
				}
				r.spans = append(r.spans, span)
			}
		}
	}
}

func text(v *common.AnyValue) string {
	switch v := v.Value.(type) {
	case *common.AnyValue_IntValue:
		return fmt.Sprint(v.IntValue)
	case *common.AnyValue_BoolValue:
		return fmt.Sprint(v.BoolValue)
	case *common.AnyValue_ArrayValue:
		var items []string
		for _, item := range v.ArrayValue.Values {
			items = append(items, text(item))
		}
		return fmt.Sprint(items)
	}
	return v.GetStringValue()
}

// Spans gives those received so far.
func (r *Receiver) Spans() []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}

// Raw gives every byte of every request's body.
func (r *Receiver) Raw() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.raw)
}

// Paths gives, in order, each span's name after those of its ancestors. A parent
// that was not received in the same trace is "?".
func (r *Receiver) Paths() (paths []string) {
	spans := r.Spans()
	for _, s := range spans {
		path := s.Name
		for s.Parent != "" {
			i := slices.IndexFunc(spans, func(other Span) bool { return other.ID == s.Parent && other.Trace == s.Trace })
			s = (Span{Name: "?"})
			if i >= 0 {
				s = spans[i]
			}
			path = s.Name + " > " + path
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}
