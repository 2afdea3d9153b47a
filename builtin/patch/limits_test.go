package patch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const mib = 1 << 20

func xs(n int) string { return strings.Repeat("x", n) }

// reading commits files, and says what patch.read makes of them.
func reading(t *testing.T, files ...string) string {
	p := newProject(t, files...)
	s, err := invoke[*source](p, "read", readArgs{p.dir, p.files})
	if err != nil {
		return err.Error()
	}
	bytes := 0
	for _, f := range s.Files {
		bytes += len(f.Text)
	}
	return fmt.Sprintf("shown %d of %d bytes, skipped %v", len(s.Files), bytes, s.Skipped)
}

// landing checks edits as a run does, and commits those that pass.
func (p *project) landing(edits []edit) string {
	var report document.Report
	args, err := value.From(p.checkArgs(edits))
	must.NoError(p.t, err)
	if err := schema.Compile(document.JSON([]byte(checkArgsSchema), &report), &report).Check(args); err != nil {
		return err.Error()
	}
	v, err := p.check(edits)
	if must.NoError(p.t, err); !v.Passed {
		return v.Problem
	}
	p.commit(commitArgs{p.dir, p.base(), v.Tree, v.Diff, "By the model"})
	p.wantStatus("")
	return fmt.Sprintf("changed %d, in a diff of %d", strings.Count(v.Diff, "diff --git"), len(v.Diff))
}

// The figures are those of docs/reference/patch.md.
func TestLimits(t *testing.T) {
	testenv.Slow(t)
	longest := strings.Repeat(xs(255)+"/", 3) + "x/" + xs(254)
	testenv.Limit(t, "files selected", 1000, "shown 1000 ", "limit of 1000;", func(t *testing.T, n int) string {
		var files []string
		for i := range n {
			files = append(files, fmt.Sprint(i), "")
		}
		return reading(t, files...)
	})
	testenv.Limit(t, "edits of one file", 1000, "changed 1,", "at most 1000 items", func(t *testing.T, n int) string {
		return newProject(t, longest, "end").landing(slices.Repeat(replace(longest, "end", "more\nend"), n))
	})
	testenv.Limit(t, "edits of as many files", 1000, "changed 1000,", "at most 1000 items", func(t *testing.T, n int) string {
		testenv.Costly(t)
		var files []string
		var edits []edit
		for i := range n {
			files, edits = append(files, fmt.Sprint(i), "old"), append(edits, replace(fmt.Sprint(i), "old", fmt.Sprint(i))...)
		}
		return newProject(t, files...).landing(edits)
	})
	testenv.Limit(t, "a file that is read", mib, "shown 1 of 1048576 bytes", "skipped [{a over the limit of 1048576 bytes}]", func(t *testing.T, n int) string {
		return reading(t, "a", xs(n))
	})
	testenv.Limit(t, "a file that grows", mib, "<nil>", "limit of 1048576 bytes", func(t *testing.T, n int) string {
		_, err := replace("a", "old\n", xs(n-2)+"\n")[0].apply(new("old\r\n"))
		return fmt.Sprint(err)
	})
	testenv.Limit(t, "a new file", mib, "changed 1,", "limit of 1048576 bytes", func(t *testing.T, n int) string {
		return newProject(t).landing(replace("a", "", xs(n)))
	})
	testenv.Limit(t, "files read together", 2*mib, "shown 3 of 2097152 bytes", "limit of 2097152", func(t *testing.T, n int) string {
		return reading(t, "a", xs(mib), "b", xs(mib-1), "c", xs(n-2*mib+1))
	})
	testenv.Limit(t, "files edited together", 2*mib, "changed 3,", "limit of 2097152", func(t *testing.T, n int) string {
		large := "old\n\n\n\n" + xs(mib-10)
		p := newProject(t, "a", large, "b", large, "c", "old"+xs(n-2*len(large)-3))
		return p.landing(slices.Concat(replace("a", "old", "new"), replace("b", "old", "new"), replace("c", "old", "new")))
	})
	testenv.Limit(t, "a diff", 2*mib, "in a diff of 2097152", "limit of 2097152", func(t *testing.T, n int) string {
		p := newProject(t)
		edits := func(bytes int) []edit { return slices.Concat(replace("a", "", xs(mib)), replace("b", "", xs(bytes))) }
		return p.landing(edits(n - len(p.pass(edits(1)).Diff) + 1))
	})
	testenv.Limit(t, "a name", 255, "<nil>", "255 bytes for a name", func(t *testing.T, n int) string {
		return fmt.Sprint(checkPath(xs(n)))
	})
	testenv.Limit(t, "a path", 1024, "<nil>", "1024 for a path", func(t *testing.T, n int) string {
		return fmt.Sprint(checkPath(strings.Repeat("x/", 500) + xs(n-1000)))
	})
	testenv.Limit(t, "a check's output", 64<<10, "65536 from ab", "65536 from b ", func(t *testing.T, n int) string {
		out := newProject(t).fail("exited 1", replace("a", "", "new"), fmt.Sprintf("printf %%-%ds ab; false", n)).Output
		return fmt.Sprintf("%d from %.2s", len(out), out)
	})
	testenv.Limit(t, "a build cache", 1<<30, "lent 2", "lent 0", func(t *testing.T, n int) string {
		testenv.Costly(t)
		cache, attempt := buildCache(t.TempDir()), t.TempDir()
		must.NoError(t, os.Mkdir(cache.path("files"), 0o700))
		for name, size := range map[string]int{"a": 1, "b": n - 1} {
			path := filepath.Join(cache.path("files"), name)
			must.NoError(t, os.WriteFile(path, nil, 0o600))
			must.NoError(t, os.Truncate(path, int64(size)))
		}
		copyCacheOrNothing(cache.path("files"), attempt, maxCacheBytes)
		lent, err := os.ReadDir(attempt)
		must.NoError(t, err)
		return fmt.Sprint("lent ", len(lent))
	})
}
