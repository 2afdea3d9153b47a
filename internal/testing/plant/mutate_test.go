package plant

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

const (
	on  = `plantedBug == "bug"`
	off = `plantedBug != "bug"`
)

// inFunction puts a body in a file, with the directive for a mutation in place of the @.
func inFunction(body, mutation string) []byte {
	return []byte("package p\nfunc f() (a, b int, err error) {\n" + strings.Replace(body, "@", "\n//plant:s bug "+mutation+"\n", 1) + "\n}")
}

func TestMutations(t *testing.T) {
	for _, c := range []struct{ mutation, body, want string }{
		{"skip", "@x++", "if " + off + " { x++ }"},
		{"return", "@x++", "if " + on + " { return *new(int), *new(int), *new(error) }; x++"},
		{"return", "g(func() bool {@x++\n})", "if " + on + " { return *new(bool) }; x++"},
		{"zero", "@x := g(y)", "x := g(y); if " + on + " { plantedZero(&x) }"},
		{"swap", "@g()\nh()", "if " + on + " { h() }; g()\nif " + off + " { h() }"},
		{"go", "@err = g(h())", "if " + on + " { go g(h()) } else { err = g(h()) }"},
		{"previous", "switch x {\ncase 1: g()@case 2: h()\n}", "case 2: if " + on + " { g(); break }; h()"},
		{"narrow", "switch {@case x:\ncase y:\n}", "case (x) && (" + off + " || y):"},
		{"false", "@if x || y {}", "if (" + off + " && (x || y)) {}"},
		{"true 2/3", "if z {@} else if x && (y || z) {}", "x && ((" + on + " || (y)) || z)"},
		{"before $1 = $3", "@x.y.z = g(T{k}, x.y, v)", "if " + on + " { x.y = v }; x.y.z ="},
		{"after $2++", "@g(x, y)", "g(x, y); if " + on + " { y++ }"},
	} {
		f, err := mutate("p.go", inFunction(c.body, c.mutation), "s")
		must.NoError(t, err)
		got := string(f.altered())
		if _, err := parser.ParseFile(token.NewFileSet(), "p.go", got, 0); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s gives, with the error %v:\n%s\nwant %s", c.mutation, err, got, c.want)
		}
	}
}

func TestADirectiveThatDoesNotFitIsRefused(t *testing.T) {
	for _, c := range []struct{ mutation, body, want string }{
		{"skip", "@\nx++", "no statement starts"},
		{"flip", "@x++", `no mutation "flip"`},
		{"true", "@x++", "no single condition"},
		{"true 2/3", "@if x && y {}", "has 2 operands"},
		{"swap", "@x++", "no statement follows"},
		{"go", "@x++", "makes no call"},
		{"previous", "switch {@case x:\n}", "no case with another above"},
		{"narrow", "switch {@case x:\n}", "no case with another below"},
		{"after $2++", "@x++", "no $2 among [x]"},
	} {
		if _, err := mutate("p.go", inFunction(c.body, c.mutation), "s"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %q gives %v, want %s", c.mutation, c.body, err, c.want)
		}
	}
}
