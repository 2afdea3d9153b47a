package app

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestEveryRunnerHidesTheStoreTheKeyAndTheIndex(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, c := range []struct {
		name               string
		config             Config
		keyEnv, indexEnv   string
		wantKey, wantIndex string
	}{
		{"beside the store", Config{}, "", "", in("pawl.db.key"), in("pawl.db-index")},
		{"named by variables", Config{}, in("env.key"), in("env.index"), in("env.key"), in("env.index")},
		{"named by the caller", Config{Key: in("own.key"), Index: in("own.index")}, "", "", in("own.key"), in("own.index")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("PAWL_KEY", c.keyEnv)
			t.Setenv("PAWL_INDEX", c.indexEnv)
			c.config.Store = in("pawl.db")
			r, err := Open(t.Context(), c.config)
			must.NoError(t, err)
			defer r.Store.Close()
			for name, hidden := range map[string][]string{
				"Open": r.Host.Hide, "Clone": Clone(r).Host.Hide, "WithModels": WithModels(r.Host, nil, in("scratch")).Hide,
			} {
				for _, want := range []string{in("pawl.db"), c.wantKey, c.wantIndex} {
					if !slices.Contains(hidden, want) {
						t.Errorf("%s hides %q, and not %s", name, hidden, want)
					}
				}
			}
		})
	}
}
