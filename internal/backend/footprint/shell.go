package footprint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/data/lazy"
)

// A line is followed as a shell would run it, except that every branch is taken.

// maxRounds is how many items of a `for` loop are followed one by one.
const maxRounds = 100

// stream is a command's standard input.
type stream struct {
	text string
	// piped says that the text comes from another command, which may pass on only some of it.
	piped bool
}

// outcome is how the shell stands after a command that succeeds, and after one that fails.
type outcome struct {
	ok, failed *state
	// output is what the command prints. A pattern stands for the paths that match it.
	output string
}

func (o outcome) after() *state { return either(o.ok, o.failed) }

// plain is the outcome of a command that leaves the shell as it was.
func plain(s *state) outcome { return outcome{s, s, unknown("output")} }

type function struct {
	body           *syntax.Stmt
	called, active bool
}

// script traces some source text.
func (t *tracer) script(source string, s *state, input stream) outcome {
	if len(source) > maxLineBytes || !t.spend(len(source)/1000) {
		t.doubt(tooMuch)
		return plain(s)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		t.doubt("it can't be parsed: %v", err)
		return plain(s)
	} else if strings.ContainsRune(source, 0) {
		t.doubt("it holds a NUL, which shells treat in different ways")
	}
	return t.list(file.Stmts, s, input)
}

func (t *tracer) list(statements []*syntax.Stmt, s *state, input stream) outcome {
	last, output := outcome{ok: s}, ""
	for _, statement := range statements {
		s = cmp.Or(last.after(), s) // What seems out of reach is judged all the same.
		last = t.statement(statement, s, input)
		output = joinOutput(output, last.output)
	}
	last.output = output
	return last
}

func joinOutput(a, b string) string {
	if len(a)+len(b) > maxValueBytes {
		return unknown("output")
	}
	return a + b
}

func (t *tracer) statement(statement *syntax.Stmt, s *state, input stream) outcome {
	t.nesting++
	defer func() { t.nesting-- }()
	if !t.spend(1) {
		return plain(s)
	}
	var written []string
	for _, r := range statement.Redirs {
		written = append(written, t.redirect(r, s, &input)...)
	}
	result := t.compound(statement.Cmd, s, input)
	if statement.Cmd == nil { // $(< file)
		result.output = input.text
	}
	for _, name := range written {
		t.contents[name] = joinOutput(t.contents[name], result.output)
	}
	if statement.Background {
		return plain(s)
	} else if statement.Negated {
		result.ok, result.failed = result.failed, result.ok
	}
	return result
}

var descriptor = lazy.Regexp(`^(\d+-?|-)$`)

// redirect traces a redirection, and gives the files that will hold the command's output.
func (t *tracer) redirect(r *syntax.Redirect, s *state, input *stream) (written []string) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		*input = stream{text: t.single(s, r.Hdoc, expand.Document) + "\n"}
		// With a quoted delimiter, the text is as written.
		if delimiter := r.Word.Lit(); r.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) {
			input.text = r.Hdoc.Lit()
		}
		return nil
	case syntax.WordHdoc:
		*input = stream{text: t.single(s, r.Word, expand.Literal) + "\n"}
		return nil
	}
	for _, word := range t.fields(s, r.Word) {
		for _, dir := range s.dirs {
			switch c := (&command{tracer: t, name: "a redirection", dir: dir}); {
			case (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && descriptor().MatchString(word):
			case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut:
				c.read(word)
				*input = stream{text: unknown("input")}
				if r.Op == syntax.RdrInOut {
					c.write(word)
				}
			default:
				c.write(word)
				if name := c.absolute(word); word != "/dev/null" && (r.N == nil || r.N.Value == "1") {
					written = append(written, t.resolve(name))
				}
			}
		}
	}
	return written
}

func (t *tracer) compound(node syntax.Command, s *state, input stream) outcome {
	switch node := node.(type) {
	case nil:
	case *syntax.CallExpr:
		return t.simple(node, s, input)
	case *syntax.BinaryCmd:
		return t.binary(node, s, input)
	case *syntax.Block:
		return t.list(node.Stmts, s, input)
	case *syntax.Subshell:
		return outcome{s, s, t.list(node.Stmts, s, input).output}
	case *syntax.IfClause:
		condition := t.list(node.Cond, s, input)
		after := t.list(node.Then, cmp.Or(condition.ok, s), input).after()
		if node.Else != nil {
			return plain(either(after, t.compound(node.Else, cmp.Or(condition.failed, s), input).after()))
		}
		return plain(either(after, condition.failed))
	case *syntax.WhileClause:
		return t.loop(slices.Concat(node.Cond, node.Do), s, input)
	case *syntax.ForClause:
		return t.forLoop(node, s, input)
	case *syntax.CaseClause:
		t.expanding(node.Word, s, nil)
		after := s
		for _, item := range node.Items {
			t.fields(s, item.Patterns...)
			after = either(after, t.list(item.Stmts, after, input).after())
		}
		return plain(after)
	case *syntax.FuncDecl:
		t.judgeUncalledFunction(node.Name.Value, s)
		t.functions[node.Name.Value] = &function{body: node.Body}
	case *syntax.DeclClause:
		if slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool { return a.Name == nil && a.Value.Lit() == "-n" }) {
			t.doubt("%s -n makes one variable stand for another", node.Variant.Value)
		} else if !slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool { return a.Name != nil || a.Value.Lit() == "" }) {
			t.doubt(showsEnvironment, node.Variant.Value)
		}
		s = t.assign(s, node.Args)
		if node.Variant.Value == "export" {
			s = exporting(s, node.Args)
		}
		return outcome{ok: s}
	case *syntax.TimeClause:
		if node.Stmt != nil {
			return t.statement(node.Stmt, s, input)
		}
	case *syntax.CoprocClause:
		t.statement(node.Stmt, s, stream{text: unknown("input"), piped: true})
	default: // tests and arithmetic
		t.expanding(node, s, nil)
	}
	return plain(s)
}

func (t *tracer) binary(node *syntax.BinaryCmd, s *state, input stream) outcome {
	t.nesting-- // A long chain is not deep.
	defer func() { t.nesting++ }()
	x := t.statement(node.X, s, input)
	switch node.Op {
	case syntax.AndStmt:
		y := t.statement(node.Y, cmp.Or(x.ok, x.failed, s), input)
		return outcome{y.ok, either(x.failed, y.failed), joinOutput(x.output, y.output)}
	case syntax.OrStmt:
		y := t.statement(node.Y, cmp.Or(x.failed, x.ok, s), input)
		if x.failed == nil {
			return x
		}
		return outcome{either(x.ok, y.ok), y.failed, joinOutput(x.output, y.output)}
	}
	// In zsh, the last command of a pipeline runs in the shell itself.
	y := t.statement(node.Y, s, stream{text: x.output, piped: true})
	after := either(s, y.after())
	return outcome{after, after, y.output}
}

// loop traces a body that runs any number of times. What one round changes is unknown in the next.
func (t *tracer) loop(body []*syntax.Stmt, s *state, input stream) outcome {
	again := either(s, t.list(body, s, input).after())
	if !slices.Equal(again.dirs, s.dirs) {
		again = either(again, again.in(unknown("PWD")))
	}
	return plain(either(again, t.list(body, again, input).after()))
}

func (t *tracer) forLoop(node *syntax.ForClause, s *state, input stream) outcome {
	over, isList := node.Loop.(*syntax.WordIter)
	if !isList {
		t.expanding(node.Loop, s, nil)
		return t.loop(node.Do, s, input)
	}
	items := t.fields(s, over.Items...)
	if len(items) == 0 || len(items) > maxRounds {
		return t.loop(node.Do, s.with(over.Name.Value, unknown(over.Name.Value)), input)
	}
	for _, item := range items {
		s = s.with(over.Name.Value, item)
		if isPattern(item) || isUnknown(item) {
			s = t.loop(node.Do, s, input).after()
		} else {
			s = cmp.Or(t.list(node.Do, s, input).after(), s)
		}
	}
	return plain(s)
}

// simple traces a simple command, once for each folder that the shell may be in.
func (t *tracer) simple(node *syntax.CallExpr, s *state, input stream) (all outcome) {
	for i, dir := range s.dirs {
		here := s.in(dir)
		argv, assigned := t.fields(here, node.Args...), t.assign(here, node.Assigns)
		result := outcome{ok: assigned}
		if len(argv) > 0 {
			result = (&command{tracer: t, dir: dir, state: exporting(assigned, node.Assigns), input: input}).start(argv)
			// Assignments before a command last only as long as it does.
			for _, a := range node.Assigns {
				for _, name := range []string{a.Name.Value, exported + a.Name.Value} {
					result.ok, result.failed = restored(result.ok, here, name), restored(result.failed, here, name)
				}
			}
		}
		if i > 0 && result.output != all.output {
			result.output = unknown("output")
		}
		all = outcome{either(all.ok, result.ok), either(all.failed, result.failed), result.output}
	}
	return all
}

func exporting(s *state, assignments []*syntax.Assign) *state {
	for _, a := range assignments {
		if a.Name != nil {
			s = s.export(a.Name.Value)
		}
	}
	return s
}

// restored gives a state in which one variable is as it was before.
func restored(s, before *state, name string) *state {
	if s == nil {
		return nil
	}
	s = s.with(name, before.vars[name]...)
	if _, wasSet := before.vars[name]; !wasSet {
		delete(s.vars, name)
	}
	return s
}

func (c *command) call(f *function) outcome {
	if f.active {
		c.doubt("the function %s calls itself", c.name)
		return plain(c.state)
	}
	f.called, f.active = true, true
	defer func() { f.active = false }()
	result := c.statement(f.body, c.state.with("@", c.args...), c.input)
	// It may have returned early, and its variables may have been local.
	after := either(c.state, restored(result.after(), c.state, "@"))
	return outcome{after, after, result.output}
}

// judgeUncalledFunctions traces the functions that the line leaves for later.
func (t *tracer) judgeUncalledFunctions(dir string) {
	for _, name := range slices.Sorted(maps.Keys(t.functions)) {
		t.judgeUncalledFunction(name, &state{dirs: []string{dir}})
	}
}

func (t *tracer) judgeUncalledFunction(name string, s *state) {
	if f := t.functions[name]; f != nil && !f.called {
		(&command{tracer: t, name: name, args: []string{unknown("1")}, state: s}).call(f)
	}
}
