package postgres

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestLibpqsParametersWorkOrAreRefusedByName(t *testing.T) {
	url := testenv.Postgres(t)
	if !strings.Contains(url, "?") {
		url += "?connect_timeout=10"
	}
	s, err := Open(t.Context(), url+"&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&gssencmode=disable&fallback_application_name=x&tcp_user_timeout=9000")
	must.NoError(t, err)
	must.NoError(t, s.Close())
	for _, given := range []string{"gssencmode=require", "hostaddr=127.0.0.1", "keepalives_idle=soon"} {
		name, _, _ := strings.Cut(given, "=")
		if _, err := Open(t.Context(), url+"&"+given); err == nil || !strings.Contains(err.Error(), "the parameter "+name) {
			t.Errorf("%s gives %v", given, err)
		}
	}
}
