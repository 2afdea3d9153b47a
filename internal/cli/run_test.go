package cli

import (
	"strings"
	"testing"
)

func TestOnlyOnPostgreSQLMayALeasesHolderBeDead(t *testing.T) {
	for store, want := range map[string]bool{"postgres://u@h/d": true, "postgresql://u@h/d": true, "postgres.db": false} {
		if err := drivenElsewhere("r", store); strings.Contains(err.Error(), "has died") != want {
			t.Errorf("%s: %v", store, err)
		}
	}
}
