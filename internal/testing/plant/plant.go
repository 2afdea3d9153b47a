// Package plant builds a package's tests again with bugs planted in the product, to show
// that the tests catch them. The bugs reach the compiler through an overlay, so the
// product has no switch that turns a control off.
//
// A directive on a line of its own marks the statement or case that starts on the next line:
//
//	//plant:SUITE NAME MUTATION
//
// SUITE says whose tests must catch the bug. No directive names anything in the product,
// so a rename leaves it working. The mutations are:
//
//	skip         the statement does not run
//	return       the function returns zero values before the statement
//	zero         the statement's first variable is set to its zero value afterwards
//	swap         the statement runs after the next one
//	go           the statement's call runs in the background, and its results are dropped
//	previous     the case does what the case above it does
//	narrow       the case is taken only if the condition of the case below it holds too
//	true, false  the condition of the if or the case, or the result of the return, has this value
//	true 2/3     only the second of the three operands that && and || join has this value
//	before CODE  CODE runs before the statement
//	after CODE   CODE runs after the statement
//
// In CODE, $1, $2 and so on are the statement's variables and constants, in the order in
// which they first appear. A chain such as a.b.c counts as a.b, and the names of called
// functions and of types do not count. CODE may call zero(&v). With -v, [Find] logs each
// directive with these filled in.
package plant

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// variable names the bug that is switched on in a [Binary].
const variable = "PAWL_PLANTED"

// support is added to each package that has a bug planted in it.
const support = `package %s

import "os"

var plantedBug = os.Getenv(%q)

func plantedZero[T any](v *T) { *v = *new(T) }
`

// Active gives the name of the bug that is switched on in this process, if any.
func Active() string { return os.Getenv(variable) }

// Sources holds the altered files of the product, by path.
type Sources map[string][]byte

// Find applies the directives of a suite. It fails the test unless each of the names has
// exactly one directive, no other name has any, and each fits the code that it marks.
func Find(t *testing.T, suite string, names []string) Sources {
	t.Helper()
	sources, places, root := Sources{}, map[string][]string{}, testenv.Root()
	visit := func(name string, _ fs.DirEntry) error {
		path := filepath.Join(root, name)
		text, err := os.ReadFile(path)
		if err != nil || strings.HasPrefix(name, "internal/testing/") || !bytes.Contains(text, []byte(prefix(suite))) {
			return err
		}
		f, err := mutate(name, text, suite)
		if err != nil {
			return err
		}
		for _, d := range f.directives {
			t.Logf("%s: %s %s %s", d.place, d.name, d.mutation, d.argument)
			places[d.name] = append(places[d.name], d.place)
		}
		sources[path] = f.altered()
		sources[filepath.Join(filepath.Dir(path), "planted_bug.go")] = fmt.Appendf(nil, support, f.syntax.Name.Name, variable)
		return nil
	}
	must.NoError(t, doublestar.GlobWalk(os.DirFS(root), "{*.go,{builtin,internal}/**/*.go}", visit))
	for _, name := range names {
		if len(places[name]) != 1 {
			t.Errorf("%s%s must mark one place, and marks %v", prefix(suite), name, places[name])
		}
	}
	for name, at := range places {
		if !slices.Contains(names, name) {
			t.Errorf("%s: no test plants %s", at[0], name)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return sources
}

// Binary is a test binary that holds every bug of a suite, each switched off.
type Binary string

// Build compiles the tests of the package in the working directory over the altered files.
func (s Sources) Build(t *testing.T) Binary {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range s {
		replace[path] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		must.NoError(t, os.WriteFile(replace[path], text, 0o600))
	}
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "planted.test")
	must.NoError(t, os.WriteFile(overlay, must.Value(json.Marshal(map[string]any{"Replace": replace})), 0o600))
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, "-overlay", overlay).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return Binary(binary)
}

// Run runs one test with the named bug switched on, or with none if bug is empty. It
// gives what the test printed, and an error if the test failed.
func (b Binary) Run(bug, test string, flags ...string) (string, error) {
	cmd := exec.Command(string(b), append(flags, "-test.run", "^"+test+"$")...)
	cmd.Env = append(os.Environ(), variable+"="+bug)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
