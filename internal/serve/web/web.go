// Package web is the dashboard: pages drawn on the server, with a little script to
// keep them fresh. It reads and decides only through a [service.Service], and no
// page runs a tool or a model.
package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	// maxFormBytes bounds a form's body, and maxNoteChars a comment or a signature in it.
	maxFormBytes = 1 << 20
	maxNoteChars = 10_000

	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Site serves every page.
type Site struct {
	service *service.Service
	spec    *huma.OpenAPI
	reports *reportFolder
	mux     *http.ServeMux
	origins http.CrossOriginProtection
}

// New takes the API's description, and the folder of saved reports, which need not exist.
func New(s *service.Service, spec *huma.OpenAPI, reports string) *Site {
	site := &Site{service: s, spec: spec, reports: &reportFolder{folder: reports}, mux: http.NewServeMux()}
	for _, r := range site.routes() {
		site.mux.HandleFunc(r.pattern, func(w http.ResponseWriter, req *http.Request) {
			within, leave := s.Runner.Room.Enter(req.Context())
			defer leave()
			v := &visit{Site: site, w: w, r: req.WithContext(within)}
			if err := v.serve(r); err != nil {
				v.fail(err)
			}
		})
	}
	return site
}

// route is a page or a form. Unless it is open, it needs a person who may take its action.
type route struct {
	pattern string
	open    bool
	action  service.Action
	handle  func(*visit) error
}

func (*Site) routes() []route {
	return []route{
		{pattern: "/", open: true, handle: (*visit).missing},
		{pattern: "GET /static/{file}", open: true, handle: (*visit).static},
		{pattern: "GET /docs", open: true, handle: (*visit).docs},
		{pattern: "GET /signin", open: true, handle: (*visit).signInPage},
		{pattern: "POST /signin", open: true, handle: (*visit).signIn},
		{pattern: "POST /signout", open: true, handle: (*visit).signOut},

		{pattern: "GET /{$}", action: service.Browse, handle: (*visit).home},
		{pattern: "GET /inbox", action: service.ReadAll, handle: (*visit).inbox},
		{pattern: "GET /runs", action: service.Browse, handle: (*visit).runs},
		{pattern: "GET /runs/{run}", action: service.Browse, handle: (*visit).run},
		{pattern: "GET /runs/{run}/evidence", action: service.Browse, handle: (*visit).evidence},
		{pattern: "GET /runs/{run}/files/{file}", action: service.Browse, handle: (*visit).file},
		{pattern: "GET /runs/{run}/replay", action: service.Browse, handle: (*visit).replay},
		{pattern: "GET /machines", action: service.Browse, handle: (*visit).machines},
		{pattern: "GET /machines/{machine}", action: service.Browse, handle: (*visit).machine},
		{pattern: "GET /evaluations", action: service.ReadAll, handle: (*visit).evaluations},
		{pattern: "GET /evaluations/{name}", action: service.ReadAll, handle: (*visit).evaluation},

		{pattern: "POST /runs/{run}/approve", action: service.Judge, handle: deciding(core.InputApprove)},
		{pattern: "POST /runs/{run}/reject", action: service.Reject, handle: deciding(core.InputReject)},
		{pattern: "POST /runs/{run}/resolve", action: service.Judge, handle: deciding(core.InputResolve)},
		{pattern: "POST /runs/{run}/signal", action: service.Steer, handle: deciding(core.InputSignal)},
		{pattern: "POST /runs/{run}/cancel", action: service.Steer, handle: deciding(core.InputCancel)},
	}
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// visit is one request. who is zero unless someone is signed in.
type visit struct {
	*Site
	w   http.ResponseWriter
	r   *http.Request
	who core.Person
}

func (v *visit) serve(r route) (err error) {
	if v.origins.Check(v.r) != nil {
		return refuse(http.StatusForbidden, "this form was sent from another site, so nothing was done")
	}
	if session := v.cookie(sessionCookie); session != "" {
		v.who, err = v.service.Tokens.Session(v.r.Context(), session)
		if err != nil && !errors.Is(err, token.ErrUnknown) {
			return err
		}
	}
	if !r.open && v.who.ID == "" {
		return v.askToSignIn()
	} else if err := service.Allow(v.who, r.action); !r.open && err != nil {
		return err
	}
	if drawnFor := v.r.Header.Get(whoHeader); drawnFor != "" && !r.open {
		if name, _ := url.PathUnescape(drawnFor); name != v.who.ID {
			return refuse(http.StatusPreconditionFailed, "someone else has signed in on this browser, so nothing was recorded; load the page again")
		}
	}
	if v.r.Method == http.MethodPost {
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
		err := v.r.ParseForm()
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			return refuse(http.StatusRequestEntityTooLarge, "a form may have %d KiB; send more through the API", maxFormBytes>>10)
		} else if err != nil {
			return refuse(http.StatusBadRequest, "the form can't be read: %v", err)
		}
	}
	return r.handle(v)
}

func (v *visit) missing() error {
	return refuse(http.StatusNotFound, "there is no page at this address")
}

func (v *visit) home() error {
	if service.May(v.who, service.ReadAll) {
		return v.redirect("/inbox")
	}
	return v.redirect("/runs")
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

func (v *visit) runID() journal.RunID { return journal.RunID(v.r.PathValue("run")) }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// with gives this page's address, with one parameter changed or, if it is empty, left out.
func (v *visit) with(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

// pager has the links under a list. Each is empty where there is nowhere to go.
type pager struct{ First, Next string }

func (v *visit) pager(parameter, next string) (p pager) {
	if v.query(parameter) != "" {
		p.First = v.with(parameter, "")
	}
	if next != "" {
		p.Next = v.with(parameter, next)
	}
	return p
}

// refusal is the dashboard's own answer to a request that it won't serve.
type refusal struct {
	status int
	detail string
	// field names the form's field that is at fault. title is set if others have decided first.
	field, title string
}

func (r *refusal) Error() string { return r.detail }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, detail: fmt.Sprintf(format, args...)}
}

func (v *visit) explain(err error) (status int, detail string) {
	if r, own := errors.AsType[*refusal](err); own {
		return r.status, r.detail
	}
	return v.service.Explain(v.r.Context(), err)
}

func (v *visit) fail(err error) {
	status, detail := v.explain(err)
	own, _ := errors.AsType[*refusal](err)
	own = cmp.Or(own, &refusal{})
	if v.r.Header.Get(formHeader) != "" {
		v.answerForm(status, formAnswer{Problem: sentence(detail), Field: own.field, Closed: own.title != ""})
		return
	}
	title, back := http.StatusText(status), "/"
	if v.r.Method == http.MethodPost && status < http.StatusInternalServerError {
		title, back = cmp.Or(own.title, "That did not go through"), local(v.r.PostForm.Get("next"))
	}
	if v.render(status, "error", page{Title: title, Data: map[string]any{"Status": status, "Detail": detail, "Back": back}}) != nil {
		http.Error(v.w, detail, status)
	}
}
