package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	// beatEvery is how often a quiet stream is kept open through proxies, and any
	// stream's token is checked again.
	beatEvery = 5 * time.Second
)

func (a *API) streamRoutes() {
	data := a.Spec().Components.Schemas.Schema(reflect.TypeFor[service.Event](), true, "")
	events := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
		"id":   {Type: huma.TypeString},
		"data": {Type: huma.TypeString, Extensions: map[string]any{"contentMediaType": "application/json", "contentSchema": data}},
	}}
	route(a, service.Browse, huma.Operation{
		OperationID: "follow", Method: http.MethodGet, Path: "/runs/{run}/events", Tags: []string{"Runs"}, Summary: "Follow a run",
		Description: "Each record is one server-sent event, whose id is its sequence number. The stream closes when the run ends or the server stops.",
		Errors:      []int{http.StatusNotFound, http.StatusGone},
		Responses: map[string]*huma.Response{
			"200": {Description: "A stream of these, each with an Event as its data", Content: map[string]*huma.MediaType{"text/event-stream": {Schema: events}}},
			"204": {Description: "The run has ended, and has no later record"},
		},
	}, func(_ context.Context, who core.Person, in *struct {
		OfRun
		Last int64 `header:"Last-Event-ID" minimum:"-1" default:"-1" doc:"Give only the records after this one."`
	}) (*huma.StreamResponse, error) {
		return a.stream(eventHeader(), func(w *lazyWriter, r *http.Request) error {
			return a.follow(w, r, who, in.Run, in.Last)
		}), nil
	})

	route(a, service.Browse, huma.Operation{
		OperationID: "export", Method: http.MethodGet, Path: "/runs/{run}/export", Tags: []string{"Evidence"},
		Summary: "Give a run and its children as one evidence file", Description: "`pawl verify` checks it.", Errors: []int{http.StatusNotFound},
		Responses: map[string]*huma.Response{"200": {Description: "A record a line", Content: map[string]*huma.MediaType{"application/jsonl": {}}}},
	}, func(_ context.Context, who core.Person, in *OfRun) (*huma.StreamResponse, error) {
		name := mime.FormatMediaType("attachment", map[string]string{"filename": string(in.Run) + ".jsonl"})
		return a.stream(http.Header{"Content-Type": {"application/jsonl"}, "Content-Disposition": {name}}, func(w *lazyWriter, r *http.Request) error {
			return a.service.Export(r.Context(), who, in.Run, w)
		}), nil
	})
}

// lazyWriter sends its headers with its first bytes, so that an error before those is an answer.
type lazyWriter struct {
	http.ResponseWriter
	header http.Header
	begun  bool
}

func (w *lazyWriter) Write(data []byte) (int, error) {
	if !w.begun {
		w.begun = true
		maps.Copy(w.Header(), w.header)
	}
	return w.ResponseWriter.Write(data)
}

func (a *API) stream(header http.Header, write func(*lazyWriter, *http.Request) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		out := &lazyWriter{ResponseWriter: w, header: header}
		switch err := write(out, r); {
		case err != nil && out.begun:
			panic(http.ErrAbortHandler) // The caller must not take a part for the whole.
		case err != nil:
			a.refuse(w, r, err)
		case !out.begun:
			w.WriteHeader(http.StatusNoContent)
		}
	}}
}

// recheckToken fails if a request's token has been revoked or replaced since it was let in.
func (a *API) recheckToken(r *http.Request, who core.Person) error {
	if now, err := a.bearer(r); err != nil || !slices.Equal(now.Roles, who.Roles) {
		return cmp.Or(err, service.ErrForbidden)
	}
	return nil
}

// keepAlive gives a function that begins a stream of events, flushes it, and keeps it open.
func (a *API) keepAlive(w *lazyWriter, r *http.Request, who core.Person) func() error {
	beat := time.Now()
	return func() error {
		if !w.begun || time.Since(beat) >= beatEvery {
			beat = time.Now()
			if err := a.recheckToken(r, who); err != nil {
				return err
			} else if _, err := io.WriteString(w, ":\n\n"); err != nil {
				return err
			}
		}
		return http.NewResponseController(w.ResponseWriter).Flush()
	}
}

func eventHeader() http.Header {
	return http.Header{"Content-Type": {"text/event-stream"}, "X-Accel-Buffering": {"no"}}
}

func (a *API) follow(w *lazyWriter, r *http.Request, who core.Person, id journal.RunID, last int64) error {
	return a.service.Follow(r.Context(), who, id, last, func(e service.Event) error {
		var data bytes.Buffer
		if err := marshal(&data, e); err != nil {
			return err
		}
		_, err := fmt.Fprintf(w, "id: %d\ndata: %s\n\n", e.Seq, &data)
		return err
	}, a.keepAlive(w, r, who))
}
