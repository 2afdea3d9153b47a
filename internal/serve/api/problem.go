package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

func (a *API) problem(ctx context.Context, err error) error {
	status, detail := a.service.Explain(ctx, err)
	return huma.ErrorWithHeaders(huma.NewError(status, detail), problemHeaders(status))
}

func problemHeaders(status int) http.Header {
	switch status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

// refuse answers with an error, outside an operation's handler.
func (a *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, detail := a.service.Explain(r.Context(), err)
	writeProblem(w, status, detail)
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	for name, values := range problemHeaders(status) {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = marshal(w, huma.NewError(status, detail)) // The caller may have gone.
}

func (a *API) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		writeProblem(w, http.StatusNotFound, "there is no such route; /docs lists them")
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeProblem(w, http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, " or "))
}

// simplifyProblem puts the first cause in a problem's detail, and keeps a refused body out
// of the answer, which may be logged.
func simplifyProblem(_ huma.Context, _ string, v any) (any, error) {
	if problem, ok := v.(*huma.ErrorModel); ok && len(problem.Errors) > 0 {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
		problem.Detail = problem.Errors[0].Location + ": " + problem.Errors[0].Message
	}
	return v, nil
}
