package service

import (
	"context"
	"errors"
	"net/http"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/trigger"
)

const mostDetail = 2000

// Explain gives the HTTP status for an error, and what a caller may be told. The
// server's own failures, which may name its files, go to the log instead.
func (s *Service) Explain(ctx context.Context, err error) (status int, detail string) {
	status = statusOf(err)
	switch {
	case errors.Is(err, token.ErrUnknown):
		return status, "send a token from `pawl token create`, as Authorization: Bearer TOKEN; this one is missing, wrong or revoked"
	case status < http.StatusInternalServerError:
		return status, text.Clip(err.Error(), mostDetail)
	case ctx.Err() == nil:
		s.Log.ErrorContext(ctx, "a request failed", "error", err)
	}
	switch {
	case errors.Is(err, journal.ErrRemnants):
		return status, journal.ErrRemnants.Error() + "; ask again to finish"
	case errors.Is(err, journal.ErrNewer):
		return status, "a newer release of pawl wrote the run's journal; upgrade this server"
	case ofStore(err):
		s.probed.Store(0)
		return status, StoreDetail(err)
	case is[*journal.BrokenError](err):
		return status, "the run's journal is broken; replay it to see where"
	case status == http.StatusServiceUnavailable:
		return status, "the machine can't be started now; the server's log says why"
	}
	return status, "the server failed; its log says why"
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, token.ErrUnknown), errors.Is(err, trigger.ErrSignature):
		return http.StatusUnauthorized
	case errors.Is(err, ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, ErrNoMachine), errors.Is(err, ErrNoWebhook), errors.Is(err, journal.ErrNotFound), errors.Is(err, health.ErrNoRuns):
		return http.StatusNotFound
	case errors.Is(err, file.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, journal.ErrErased):
		return http.StatusGone
	case errors.Is(err, core.ErrEnded), is[*runner.TakenError](err), is[*runner.Refused](err):
		return http.StatusConflict
	case is[*runner.UnreadyError](err), ofStore(err):
		return http.StatusServiceUnavailable
	case is[*core.BadInput](err), errors.Is(err, health.ErrPeriods):
		return http.StatusUnprocessableEntity
	}
	return http.StatusInternalServerError
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
