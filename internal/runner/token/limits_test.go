package token_test

import (
	"errors"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestTheLongestSession(t *testing.T) {
	k, now := keeper(t)
	session := must.Value(k.SignIn(t.Context(), must.Value(k.Create(t.Context(), "ann", []string{"viewer"}))))
	*now = now.Add(12*time.Hour - 1)
	if _, err := k.Session(t.Context(), session); err != nil {
		t.Errorf("just within 12 hours: %v", err)
	}
	*now = now.Add(1)
	if _, err := k.Session(t.Context(), session); !errors.Is(err, token.ErrUnknown) {
		t.Errorf("after 12 hours: %v", err)
	}
}
