package api_test

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/testing/must"
)

// TestEveryRouteWithEveryRole fails for a route that it does not list. "owner" is
// the starter of the run, and "starter" another.
func TestEveryRouteWithEveryRole(t *testing.T) {
	w := serve(t, 0)
	w.Ledger.Before = func(context.Context) error { return errors.New("the line dropped") }
	w.Drive()
	revoked := w.token("gone", "admin")
	must.NoError(w.t, w.Tokens.Revoke(t.Context(), "gone"))
	callers := map[string]string{
		"viewer": w.token("v", "viewer"), "starter": w.token("s", "starter"), "owner": w.token("app", "starter"),
		"agent": w.token("bot", "agent"), "approver": w.token("a", "approver"), "admin": w.token("root", "admin"), "finance": w.token("f", "finance"),
	}
	strangers := []string{"", "Bearer", "Bearer wrong", revoked, strings.Replace(callers["admin"], "Bearer", "Basic", 1)}
	waiting := func(machine, input string) func() journal.RunID {
		return func() journal.RunID {
			id := w.Begin(machine, input)
			w.Await(id, core.Waiting)
			return id
		}
	}
	held, unknown, idle := waiting("pay", `{"cents": 500}`), waiting("pay", `{"cents": 1, "memo": "untraceable"}`), waiting("idle", `{}`)
	ended := func() journal.RunID {
		id := idle()
		w.expect(200, callers["owner"], "POST /runs/"+string(id)+"/cancel", "")
		return id
	}
	scanned := waiting("idle", `{"scan": "`+base64.StdEncoding.EncodeToString([]byte(scan))+`"}`)
	desk := waiting("desk", `{}`)
	performing := func() journal.RunID {
		id := desk()
		w.expect(200, callers["owner"], "POST /runs/"+string(id)+"/propose", `{"key": "k", "tool": "look"}`)
		return id
	}
	const readers, judges = "viewer approver admin", "approver admin"
	tried := map[string]bool{"GET /health": true}
	for _, c := range []struct {
		route, body string
		run         func() journal.RunID
		allowed     string
	}{
		{"POST /runs", `{"machine": "idle"}`, nil, "agent starter owner admin"},
		{"POST /files", scan, nil, "agent starter owner admin"},
		{"GET /runs/{run}/files/{file}", "", scanned, readers + " owner"},
		{"GET /policy", "", nil, readers},
		{"POST /policy", `{"policy": {"pawl": 1, "rules": {"none": {"tools": ["other"]}}}}`, nil, "admin"},
		{"POST /policy/clear", "", nil, "admin"},
		{"POST /pause", `{"tool": "other"}`, nil, "admin"},
		{"POST /unpause", "", nil, "admin"},
		{"GET /runs", "", nil, readers + " starter owner"},
		{"GET /runs/{run}", "", held, readers + " owner"},
		{"GET /runs/{run}/events", "", ended, readers + " owner"},
		{"GET /runs/{run}/export", "", ended, readers + " owner"},
		{"GET /runs/{run}/replay", "", ended, readers + " owner"},
		{"POST /runs/{run}/approve", `{}`, held, judges},
		{"POST /runs/{run}/reject", `{}`, held, judges + " owner"},
		{"POST /runs/{run}/resolve", `{"outcome": "failed"}`, unknown, judges},
		{"POST /runs/{run}/signal", `{"name": "go"}`, idle, "owner admin"},
		{"POST /runs/{run}/cancel", `{}`, idle, "owner admin"},
		{"GET /runs/{run}/tools", "", desk, "owner admin"},
		{"POST /runs/{run}/conversation", `{"user": []}`, desk, "owner admin"},
		{"POST /runs/{run}/propose", `{"key": "k", "tool": "look"}`, desk, "owner admin"},
		{"POST /runs/{run}/withdraw", `{"key": "k"}`, desk, "owner admin"},
		{"POST /runs/{run}/report", `{"key": "k", "outcome": "succeeded"}`, performing, "owner admin"},
		{"POST /runs/{run}/hold", `{"key": "k"}`, performing, "owner admin"},
		{"GET /approvals", "", nil, readers},
		{"POST /erase", `{"subject": "nobody"}`, nil, "admin"},
		{"GET /limits", "", nil, readers},
		{"POST /machines/{machine}/once", `{"tool": "pay", "keys": ["earlier"]}`, nil, "admin"},
		{"GET /machines", "", nil, readers + " starter owner"},
		{"GET /machines/{machine}", "", nil, readers + " starter owner"},
		{"GET /machines/{machine}/health", "", nil, readers},
	} {
		tried[c.route] = true
		aim := func() (id journal.RunID, route string) {
			if c.run != nil {
				id = c.run()
			}
			return id, strings.NewReplacer("{run}", string(id), "{file}", file.Of(scan, file.PDF).Name(), "{machine}/once", "capped/once", "{machine}", "pay").Replace(c.route)
		}
		id, route := aim()
		before, _ := w.Runner.Replay(t.Context(), id)
		for _, auth := range strangers {
			w.expect(401, auth, route, c.body)
		}
		for role, auth := range callers {
			if !slices.Contains(strings.Fields(c.allowed), role) {
				w.expect(403, auth, route, c.body)
			}
		}
		if after, _ := w.Runner.Replay(t.Context(), id); after.Records != before.Records {
			t.Errorf("%s: a refused request was recorded", c.route)
		}
		for role := range strings.FieldsSeq(c.allowed) {
			_, route := aim()
			if strings.HasSuffix(route, "/hold") { // its answer has no end
				w.has(w.open(callers[role], route, c.body).Status, "200")
				continue
			}
			w.expect(map[bool]int{true: 201, false: 200}[c.route == "POST /runs" || c.route == "POST /files"], callers[role], route, c.body)
		}
	}
	w.expect(200, "", "GET /health", "")
	w.has(w.expect(404, "", "POST /machines/pay/triggers/none", "{}"), "no such webhook")
	tried["POST /machines/{machine}/triggers/{trigger}"] = true
	w.has(w.expect(200, "", "GET /openapi.json", ""), `"openapi":"3.1.0"`)
	for path, item := range w.api.Spec().Paths {
		path = strings.TrimPrefix(path, api.Prefix)
		if item.Get != nil && !tried["GET "+path] || item.Post != nil && !tried["POST "+path] || item.Put != nil || item.Patch != nil || item.Delete != nil {
			t.Errorf("%s was not tried", path)
		}
	}
}
