package httptool_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/httptool"
)

func TestBodyIsLabelledAsJSON(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "type "+r.Header.Get("Content-Type"))
	}))
	t.Cleanup(server.Close)
	for want, request := range map[string]httptool.Request{
		"type ":                 {},
		"type application/json": {Body: []byte(`{}`)},
		"type text/plain":       {Body: []byte(`{}`), Header: http.Header{"Content-Type": {"text/plain"}}},
	} {
		request.Method, request.URL = http.MethodPost, server.URL
		if got := httptool.Do(t.Context(), request); got.Value != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
