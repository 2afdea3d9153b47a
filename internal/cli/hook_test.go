package cli

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestAPanicInAHookIsAnError(t *testing.T) {
	err := blockingOnFailure(t.Context(), time.Minute, func(context.Context) error { panic("oops") })
	if err == nil || !strings.Contains(err.Error(), "oops") {
		t.Errorf("the error is %v", err)
	}
}
