//go:build amd64 || arm64

package sandbox_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestARunWithNoSandboxNeedsTheOptOut(t *testing.T) {
	sandbox.Without(t, errors.New("the kernel lacks it"))
	for _, second := range []string{`{exec: ["true"], sandbox: true}`, "{func: confining}"} {
		dir := tree(t, "m.yaml", `pawl: 1
name: m
tools:
  first: {func: plain}
  second: `+second+`
start: a
states:
  a: {call: first, next: b}
  b: {call: second, next: c}
  c: {end: success}
`)
		var calls []pawl.Call
		note := func(_ context.Context, call pawl.Call) (any, error) { calls = append(calls, call); return nil, nil }
		rt, err := pawl.Open(t.Context(), pawl.Config{Store: dir + "/runs.db", Key: dir + "/key", Funcs: []pawl.Func{
			{Name: "plain", Run: note}, {Name: "confining", Sandboxed: true, Run: note},
		}})
		must.NoError(t, err)
		defer rt.Close()
		m, err := rt.Load(dir + "/m.yaml")
		must.NoError(t, err)

		t.Setenv(sandbox.Variable, "0")
		if _, err := rt.Run(t.Context(), m, pawl.Options{}); err == nil || !strings.Contains(err.Error(), "set PAWL_NO_SANDBOX=1") || len(calls) > 0 {
			t.Fatalf("%s: %d calls, and %v", second, len(calls), err)
		}
		must.NoError(t, os.Setenv(sandbox.Variable, "1"))
		run, err := rt.Run(t.Context(), m, pawl.Options{})
		if must.NoError(t, err); run.Status != "succeeded" {
			t.Fatalf("%s: got %+v", second, run)
		}
		if c := calls[0]; !c.NoSandbox || c.Cache == "" || !slices.Contains(c.Hide, dir+"/runs.db") || !slices.Contains(c.Hide, dir+"/key") {
			t.Errorf("got %+v", c)
		}
	}
}
