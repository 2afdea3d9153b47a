package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// command is a word that scripts have beside testscript's own. Its usage gives
// the number of its arguments: a word in brackets is optional, and … allows more.
type command struct {
	usage string
	run   func(ts *testscript.TestScript, args []string)
}

var commands = []command{
	{"exits CODE PROGRAM [ARG…]", exits},
	{"machine NAME [FILE]", useMachine},
	{"install PROGRAM DIR", install},
	{"lines FILE N", hasLines},
	{"await FILE N", awaitLines},
	{"generate FILE N TEXT [N TEXT…]", generate},
	{"expand FILE", expand},
	{"edit FILE COPY OLD NEW [OLD NEW…]", edit},
	{"json PATH VALUE", hasJSON},
	{"jsonl FILE PATH VALUE", hasJSONLines},
	{"capture VARIABLE PATH", capture},
	{"serve VARIABLE REPLIES", serve},
	{"agent RUN TOOL ARGS [RESULT]", playAgent},
	{"sql STATEMENT", execSQL},
	{"lock", lockStore},
	{"unstored TEXT", notInStore},
}

func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "scripts")
}

func TestDeployScripts(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "tofu")
	runScripts(t, "deploy")
}

func runScripts(t *testing.T, folder string) {
	t.Helper()
	must.NoError(t, build())
	params := testscript.Params{
		Dir:                filepath.Join("testdata", folder),
		RequireUniqueNames: true,
		Cmds:               map[string]func(*testscript.TestScript, bool, []string){},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment()...)
			return nil
		},
	}
	params.Deadline, _ = t.Deadline()
	for _, c := range commands {
		params.Cmds[strings.Fields(c.usage)[0]] = c.call
	}
	testscript.Run(t, params)
}

func (c command) call(ts *testscript.TestScript, negated bool, args []string) {
	required, _, _ := strings.Cut(c.usage, "[")
	tooMany := len(args) >= len(strings.Fields(c.usage)) && !strings.Contains(c.usage, "…")
	if negated || tooMany || len(args) < len(strings.Fields(required))-1 {
		ts.Fatalf("usage: %s", c.usage)
	}
	c.run(ts, args)
}

func number(ts *testscript.TestScript, word string) int {
	n, err := strconv.Atoi(word)
	ts.Check(err)
	return n
}

// exits runs a program, which must end with exactly that code.
func exits(ts *testscript.TestScript, args []string) {
	code, err := exitCode(ts.Exec(args[1], args[2:]...))
	if ts.Check(err); code != number(ts, args[0]) {
		ts.Fatalf("it exited %d", code)
	}
}

// useMachine writes a shared machine, to machine.yaml unless told where.
func useMachine(ts *testscript.TestScript, args []string) {
	data, err := sharedMachine(args[0])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(append(args, "machine.yaml")[1]), data, 0o644))
}

// install puts one of testdata/programs in a folder. It links, since a program
// just written can't be run while any forked child still has it open.
func install(ts *testscript.TestScript, args []string) {
	from := program(args[0])
	ts.Check(os.Link(from, filepath.Join(ts.MkAbs(args[1]), filepath.Base(from))))
}

// hasLines checks the number of a file's lines. A missing file has none.
func hasLines(ts *testscript.TestScript, args []string) {
	if n := countLines(ts.MkAbs(args[0])); n != number(ts, args[1]) {
		ts.Fatalf("it has %d", n)
	}
}

// awaitLines waits until a file has at least so many lines.
func awaitLines(ts *testscript.TestScript, args []string) {
	if n := number(ts, args[1]); !must.Poll(func() bool { return countLines(ts.MkAbs(args[0])) >= n }) {
		ts.Fatalf("they never came")
	}
}

// generate writes a file of texts, each repeated. In them, \n is a newline.
func generate(ts *testscript.TestScript, args []string) {
	var out strings.Builder
	for rest := args[1:]; len(rest) > 0; rest = rest[2:] {
		out.WriteString(strings.Repeat(strings.ReplaceAll(rest[1], `\n`, "\n"), number(ts, rest[0])))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(out.String()), 0o644))
}

// expand replaces the variables in a file with their values.
func expand(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o644))
}

// edit copies a file, with each old text replaced. In them, \n is a newline.
func edit(ts *testscript.TestScript, args []string) {
	text := ts.ReadFile(args[0])
	for rest := args[2:]; len(rest) > 0; rest = rest[2:] {
		old := strings.ReplaceAll(rest[0], `\n`, "\n")
		if !strings.Contains(text, old) {
			ts.Fatalf("it lacks %q", old)
		}
		text = strings.ReplaceAll(text, old, strings.ReplaceAll(rest[1], `\n`, "\n"))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o644))
}
