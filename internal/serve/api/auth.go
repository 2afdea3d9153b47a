package api

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/serve/service"
)

type callerKey struct{}

// caller is who made a request that was let in.
type caller struct {
	who     core.Person
	request *http.Request
}

// Guard lets through only a request whose token allows an action.
func (a *API) Guard(action service.Action, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := a.admit(w, r, action); ok {
			next.ServeHTTP(w, r)
		}
	})
}

// Guard is [API.Guard] for a process that serves no API.
func Guard(s *service.Service, action service.Action, next http.Handler) http.Handler {
	return (&API{service: s}).Guard(action, next)
}

// admit checks a request's token, rate and role. If it refuses the request, it writes the
// answer too.
func (a *API) admit(w http.ResponseWriter, r *http.Request, action service.Action) (core.Person, bool) {
	who, err := a.bearer(r)
	if err == nil {
		err = a.rates.take(who.ID)
	}
	if err == nil {
		err = service.Allow(who, action)
	}
	if err != nil {
		a.refuse(w, r, err)
	}
	return who, err == nil
}

func (a *API) bearer(r *http.Request) (core.Person, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	return a.service.Tokens.Bearer(r.Context(), strings.TrimSpace(secret))
}

// rates limits each token's requests. It has no entry for an unknown token, so strangers
// can't make it grow.
type rates struct {
	perSecond int
	byName    sync.Map
}

func (r *rates) take(name string) error {
	if r.perSecond == 0 {
		return nil
	}
	limiter, ok := r.byName.Load(name)
	if !ok {
		limiter, _ = r.byName.LoadOrStore(name, rate.NewLimiter(rate.Limit(r.perSecond), 2*r.perSecond))
	}
	if !limiter.(*rate.Limiter).Allow() {
		return fmt.Errorf("%w: a token may make %d requests a second", service.ErrBusy, r.perSecond)
	}
	return nil
}
