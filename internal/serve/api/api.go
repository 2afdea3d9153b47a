// Package api is the HTTP API. It takes bearer tokens and signatures, never cookies, so no
// other site can act through a browser that is signed in.
package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	// Prefix begins every route.
	Prefix = "/api/v1"
	// MaxBodyBytes bounds a request's body.
	MaxBodyBytes = 4 << 20
	bodyWithin   = 30 * time.Second
	// A body of up to smallBodyBytes is not weighed before it is read.
	smallBodyBytes = 4 << 10
)

// Otherwise "ID" would pass for a known field, and then be dropped by the decoder.
func init() { huma.ValidateStrictCasing = true }

// API serves the routes under [Prefix].
type API struct {
	service *service.Service
	mux     *http.ServeMux
	huma    huma.API
	rates   rates
}

// New allows each token perSecond requests a second, or any number if that is zero.
func New(s *service.Service, version string, perSecond int) *API {
	a := &API{service: s, mux: http.NewServeMux(), rates: rates{perSecond: perSecond}}
	format := huma.Format{Marshal: marshal, Unmarshal: unmarshal}
	config := huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "pawl", Version: version, Description: "Start, follow and decide on runs. Errors are problem JSON."},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer", Description: "From `pawl token create`."}},
			},
		},
		OpenAPIPath:   Prefix + "/openapi",
		Formats:       map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{simplifyProblem},
	}
	// Later releases add fields to answers. Each request's type refuses what it does not know.
	config.AllowAdditionalPropertiesByDefault, config.RejectUnknownQueryParameters = true, true
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[usd.Optional](), reflect.TypeFor[float64]())
	a.huma = humago.New(a.mux, config)
	a.runRoutes()
	a.fileRoutes()
	a.decisionRoutes()
	a.streamRoutes()
	a.agentRoutes()
	a.machineRoutes()
	a.limitRoutes()
	a.policyRoutes()
	a.triggerRoutes()
	describeAll(a.Spec())
	return a
}

// Spec describes every route.
func (a *API) Spec() *huma.OpenAPI { return a.huma.OpenAPI() }

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if _, pattern := a.mux.Handler(r); pattern == "" {
		a.noRoute(w, r)
		return
	}
	r.Header.Set("Content-Type", "application/json") // Bodies are JSON, whatever type `curl -d` gives them.
	a.mux.ServeHTTP(w, r)
}

func marshal(w io.Writer, v any) error {
	return json.MarshalWrite(w, v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// unmarshal keeps every digit of a number, and refuses a repeated key.
func unmarshal(data []byte, into any) error {
	return value.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
}

// schemaName tells apart the types that packages name alike.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if pkg := path.Base(t.PkgPath()); pkg == "prove" || pkg == "health" || pkg == "document" {
		return strings.ToUpper(pkg[:1]) + pkg[1:] + name
	}
	return name
}

// body is an answer that has nothing else.
type body[T any] struct{ Body T }

func answer[T any](v T, err error) (*body[T], error) { return &body[T]{v}, err }

// route adds an operation behind a token. The role is checked before the body is read.
func route[I, O any](a *API, action service.Action, op huma.Operation, handle func(context.Context, core.Person, *I) (*O, error)) {
	op.Path, op.MaxBodyBytes, op.BodyReadTimeout = Prefix+op.Path, MaxBodyBytes, bodyWithin
	op.Security = []map[string][]string{{"token": {}}}
	op.Description = strings.TrimSpace(op.Description + " It needs the role " + strings.Join(action.Roles(), " or ") + ".")
	op.Errors = append(op.Errors, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests)
	if op.Method == http.MethodPost {
		op.Errors = append(op.Errors, http.StatusBadRequest, http.StatusRequestTimeout, http.StatusRequestEntityTooLarge)
	}
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		who, ok := a.admit(w, r, action)
		if !ok {
			return
		}
		if op.OperationID != "upload" && (r.ContentLength < 0 || r.ContentLength > smallBodyBytes) {
			within, leave := a.service.Runner.Room.Enter(ctx.Context())
			defer leave()
			var body bytes.Buffer
			_, _ = io.CopyN(&body, r.Body, MaxBodyBytes) // The operation reads on, and meets the error again.
			if room.Take(within, room.Weight(body.Bytes())) != nil {
				return
			}
			ctx = withBody{huma.WithContext(ctx, within), io.MultiReader(&body, r.Body)}
		}
		next(huma.WithValue(ctx, callerKey{}, caller{who, r}))
	}}
	huma.Register(a.huma, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, ctx.Value(callerKey{}).(caller).who, in)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		return out, nil
	})
}

type request = huma.Context

// withBody is a request of whose body the start has been read already.
type withBody struct {
	request
	body io.Reader
}

func (c withBody) BodyReader() io.Reader { return c.body }
func (c withBody) Unwrap() huma.Context  { return c.request }
