package file

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const mib = 1 << 20

// sparse makes a file of NULs, which counts for its size and is not text.
func (p *project) sparse(name string, size int) {
	must.NoError(p.t, os.WriteFile(p.path(name), nil, 0o644))
	must.NoError(p.t, os.Truncate(p.path(name), int64(size)))
}

// copies gives a file n more names, which sort before it.
func (p *project) copies(name string, n int) {
	for i := range n {
		must.NoError(p.t, os.Link(p.path(name), p.path(fmt.Sprint("files/", i))))
	}
}

func (p *project) save(name, text string) {
	must.NoError(p.t, os.WriteFile(p.path(name), []byte(text), 0o644))
}

// said is a tool's result, or its error.
func (p *project) said(name string, a args) string {
	raw, err := p.try(name, a)
	if err != nil {
		return err.Error()
	}
	return string(raw)
}

// The figures are those of docs/reference/tools.md.
func TestLimits(t *testing.T) {
	const found, stopped = `"text":"needle"}],"more":false`, `"matches":[],"more":true`
	testenv.Limit(t, "a path", 1024, `"text":"kept"`, "limit of 1024 bytes", func(t *testing.T, n int) string {
		p := newProject(t)
		path := strings.Repeat(strings.Repeat("é", 100)+"/", 5) + strings.Repeat("x", n-1005)
		if _, err := p.try("write", args{"path": path, "text": "kept"}); err != nil {
			p.gives("list", args{}, `{"listed":{".":{"names":[],"next":null}}}`)
			return err.Error()
		}
		return p.said("read", args{"path": path})
	})
	testenv.Limit(t, "a file that is read", 16*mib, `"text":"x","offset":16777215,"next":null`, "limit of 16 MiB", func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("x", n))
		return p.said("read", args{"path": "a", "offset": n - 1})
	})
	// Each place in the line starts a long match that then fails.
	testenv.Limit(t, "a file that is searched", 16*mib, `xy"}],"more":false,"skipped":0`, `"matches":[],"more":false,"skipped":1`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("x", n-1)+"y")
		return p.said("search", args{"text": strings.Repeat("x", 199) + "y"})
	})
	testenv.Limit(t, "a page of text", 32<<10, `"next":null`, `"next":32768`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("x", n))
		return p.said("read", args{"path": "a"})
	})
	testenv.Limit(t, "a page of names", 500, `"z"],"next":null`, `"next":500`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/z", "")
		p.copies("files/z", n-1)
		return p.said("list", args{})
	})
	testenv.Limit(t, "the text to find", 200, `"line":1`, "1 to 200 characters", func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("é", n))
		return p.said("search", args{"text": strings.Repeat("É", n)})
	})
	testenv.Limit(t, "matches", 50, `"line":50,"offset":98,"text":"x"}],"more":false`, `"line":50,"offset":98,"text":"x"}],"more":true`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("x\n", n))
		return p.said("search", args{"text": "x"})
	})
	testenv.Limit(t, "characters before a match", 100, `"offset":0,`, `"offset":2,`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", strings.Repeat("é", n)+"x")
		return p.said("search", args{"text": "x"})
	})
	testenv.Limit(t, "characters after a match", 100, `éz"`, `é…"`, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/a", "x"+strings.Repeat("é", n-1)+"z\n")
		return p.said("search", args{"text": "x"})
	})
	testenv.Limit(t, "files in a search", 10_000, found, stopped, func(t *testing.T, n int) string {
		p := newProject(t)
		p.save("files/y", "")
		p.copies("files/y", n-2)
		p.save("files/z", "needle")
		return p.said("search", args{"text": "needle"})
	})
	testenv.Limit(t, "bytes in a search", 256*mib, found, stopped, func(t *testing.T, n int) string {
		testenv.Costly(t)
		p := newProject(t)
		p.sparse("files/x", 16*mib)
		p.copies("files/x", 14)
		p.sparse("files/y", n-240*mib-len("needle"))
		p.save("files/z", "needle")
		p.save("files/zero", "")
		return p.said("search", args{"text": "needle"})
	})
}
