package eval

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Case is one input, with what stands in for the world and what is expected.
type Case struct {
	ID, Category string

	line int
	// given is the input with its files, and input has their references.
	given, input any
	labels       map[string]any
	subject      string
	// fails says why the case is known to fail, if it is.
	fails string

	// now is zero, and principal nil, unless the case sets them.
	now       time.Time
	principal *core.Person
	taken     []core.OnceKey
	used      []usedAmount

	// A script is either in a file or given as lines.
	scriptFile string
	script     []byte
	results    []recordedResult
	steps      []step
	// stepsKey is the key under which the steps were written, which names their problems.
	stepsKey string
	expect   []expectation
}

// recordedResult stands in for calls of a tool that have at least these arguments.
type recordedResult struct {
	tool   string
	args   map[string]any
	result tool.Result
}

var (
	defaultKeys = strings.Fields("category input input_file labels subject now principal taken used script results")
	caseKeys    = append(strings.Fields("id description fails steps people expect"), defaultKeys...)
)

func (l *loader) oneCase(n *node) *Case {
	if l.Full() || !l.Keys(n, "a case", caseKeys) {
		return nil
	}
	get := func(key string) *node { return cmp.Or(n.Get(key), l.defaults.Get(key)) }
	c := &Case{
		ID: l.Name(l.Need(n, "id", "the case", "first"), "id"), Category: cmp.Or(l.Name(get("category"), "category"), "uncategorized"),
		line: n.Line, labels: l.object(get("labels"), "labels"), fails: l.knownFailure(n.Get("fails")),
		now: l.time(get("now")), principal: l.principal(get("principal")), taken: l.takenKeys(get("taken")), used: l.usedAmounts(get("used")),
	}
	l.Text(n.Get("description"), "description")
	c.subject = l.Text(get("subject"), "subject")
	c.given = l.caseInput(n)
	c.input = l.recordedInput(c.given)
	l.script(c, get("script"))
	own := l.results(n.Get("results"))
	c.results = append(own, slices.DeleteFunc(slices.Clone(l.defaultResults), func(shared recordedResult) bool {
		return slices.ContainsFunc(own, func(r recordedResult) bool { return r.tool == shared.tool })
	})...)
	l.steps(c, n)
	c.expect = l.caseExpectations(n)
	// With no call made, an expectation about an agent's calls would hold and mean nothing.
	if !l.isolated && l.m.Listens() && len(c.steps) == 0 {
		l.Addf(n.Pos, "the machine %s listens for an outside agent; play one under `steps`, or try it on transcripts with `pawl audit`", l.m.Name)
	}
	if l.isolated && !c.asserts() && n.Get("expect") == nil {
		l.Addf(n.Pos, "the case asserts nothing; add, for example, `expect: status == 'succeeded'`")
	}
	return c
}

// caseInput gives a case's own input, or else that of the defaults.
func (l *loader) caseInput(c *node) any {
	for _, n := range []*node{c, l.defaults} {
		input, file := n.Get("input"), n.Get("input_file")
		switch {
		case input != nil && file != nil:
			l.Addf(file.Pos, "give `input` or `input_file`, not both")
			return nil
		case input != nil:
			return l.input(input)
		case file != nil:
			return l.inputFile(file)
		}
	}
	return l.input(&node{Pos: c.Pos, Kind: document.Map})
}

func (l *loader) inputFile(n *node) any {
	name := l.beside(l.Text(n, "input_file"))
	input, err := intake.ReadValue(l.m.Input, name, readAtMost)
	if err == nil {
		input, err = intake.OpenPaths(l.m.Input, input, filepath.Dir(name))
	}
	if err != nil {
		l.Addf(n.Pos, "%v", err)
	}
	return input
}

func (l *loader) input(n *node) any {
	problems := l.Len()
	input := l.withFiles(n, l.m.Input)
	if l.Len() > problems {
		return nil
	}
	if len(n.JSON()) > value.MaxBytes {
		l.Addf(n.Pos, "the input is larger than the limit of %d MiB; let a tool read the large part", value.MaxBytes>>20)
	} else if violation, ok := errors.AsType[*schema.Violation](intake.Check(l.m.Input, input)); ok {
		l.Addf(n.Find(violation.Path).Pos, "the input does not fit the machine's schema: %v", violation)
	}
	return input
}

func (l *loader) knownFailure(n *node) string {
	if n == nil {
		return ""
	}
	reason, _ := n.Scalar.(string)
	if strings.TrimSpace(reason) == "" {
		l.Addf(n.Pos, "fails takes the reason why the case is known to fail, as in `fails: the limit is not enforced yet`")
	}
	return reason
}

func (l *loader) time(n *node) time.Time {
	if n == nil {
		return time.Time{}
	}
	written := strings.Replace(value.Text(n.Scalar), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if at, err := time.Parse(layout, written); err == nil && at.Year() > 1970 && at.Year() < 2200 {
			return at
		}
	}
	l.Addf(n.Pos, "now must be a time with its zone, such as 2030-01-31T09:00:00Z, or a date, from 1971 to 2199")
	return time.Time{}
}

func (l *loader) principal(n *node) *core.Person {
	switch {
	case n == nil:
		return nil
	case n.Kind != document.Map:
		return &core.Person{ID: l.Name(n, "principal"), Via: byDataset}
	}
	l.Keys(n, "principal", []string{"id", "roles"})
	return &core.Person{ID: l.Name(l.Need(n, "id", "principal", "ada"), "id"), Roles: l.roles(n.Get("roles")), Via: byDataset}
}

func (l *loader) roles(n *node) (roles []string) {
	for _, role := range l.items(n, "roles") {
		roles = append(roles, l.Name(role, "a role"))
	}
	return roles
}

// items is List for a list that may be empty.
func (l *loader) items(n *node, what string) []*node {
	if n != nil && n.Kind == document.List {
		return n.Items
	}
	return l.List(n, what)
}

func (l *loader) object(n *node, what string) map[string]any {
	if !l.IsMap(n, what) {
		return map[string]any{}
	}
	return n.Value().(map[string]any)
}

func (l *loader) script(c *Case, n *node) {
	if n == nil {
		if l.isolated { // An empty script keeps every model from being asked.
			c.script = []byte{}
		}
		return
	}
	if file, named := n.Scalar.(string); named {
		file = l.beside(file)
		err, tried := l.scripts[file]
		if !tried {
			_, err = script.Open(file)
			l.scripts[file] = err
		}
		var lost error
		c.scriptFile, lost = filepath.Abs(file)
		if cmp.Or(err, lost) != nil {
			l.Addf(n.Pos, "%v", cmp.Or(err, lost))
		}
		return
	}
	c.script = []byte{}
	for _, item := range l.items(n, "script") {
		line := item.JSON()
		if err := script.CheckLine(line); err != nil {
			l.Addf(item.Pos, "%v", err)
		}
		c.script = append(append(c.script, line...), '\n')
	}
}

var (
	attemptKeys = []string{"result", "malformed", "error", "timeout"}
	codeKeys    = []string{"exit", "status"}
)

func isFailureCode(f document.Field) bool {
	code, whole := f.Value.Scalar.(int64)
	return whole && (f.Key == "exit" && code != 0 || f.Key == "status" && code >= 400 && code <= 599)
}

func (l *loader) results(n *node) (all []recordedResult) {
	if n != nil && n.Kind == document.Map {
		for _, f := range n.Fields {
			if only := f.Value.Fields; len(only) == 1 && isFailureCode(only[0]) {
				l.Addf(f.Pos, "this could be the %s of %s, or its result; write `results: [{tool: %[2]s, %[1]s: %[3]v}]`, or put the object under `result` there", only[0].Key, f.Key, only[0].Value.Scalar)
			}
			all = append(all, recordedResult{tool: l.recordable(f.Key, f.Pos), result: tool.Result{End: tool.Answered, Value: l.withFiles(f.Value, l.resultSchema(f.Key))}})
		}
		return all
	}
	for _, item := range l.items(n, "results") {
		if !l.Keys(item, "a recorded result", slices.Concat([]string{"tool", "args"}, attemptKeys, codeKeys)) {
			continue
		}
		r := recordedResult{args: l.object(item.Get("args"), "args")}
		if name := l.Need(item, "tool", "the recorded result", "search"); name != nil {
			r.tool = l.recordable(l.Text(name, "tool"), name.Pos)
		}
		r.result = l.attempt(item, "a recorded result", r.tool)
		all = append(all, r)
	}
	return all
}

// attempt reads what comes of one attempt at a call.
func (l *loader) attempt(n *node, what, called string) (r tool.Result) {
	key, v := "result", &node{} // A status or an exit code may come alone.
	if slices.ContainsFunc(attemptKeys, func(key string) bool { return n.Get(key) != nil }) || n.Get("status") == nil && n.Get("exit") == nil {
		key, v = l.oneOf(n, what, attemptKeys)
	}
	switch key {
	case "result":
		r = tool.Result{End: tool.Answered, Value: l.withFiles(v, l.resultSchema(called))}
	case "malformed":
		r = tool.Result{End: tool.Answered, Unfit: "the output can't be read: " + l.Text(v, key)}
	case "error":
		r = tool.Result{End: tool.Refused, Error: l.Text(v, key)}
	case "timeout":
		r.End = tool.TimedOut
		if v.Scalar != true {
			l.Addf(v.Pos, "timeout must be true, not %s", v.Describe())
		}
	}
	code := func(name string, least, most int64) int {
		written := n.Get(name)
		if written == nil {
			return 0
		}
		number, whole := written.Scalar.(int64)
		if !whole || number < least || number > most || key != "result" {
			l.Addf(written.Pos, "%s is a whole number from %d to %d, and goes alone or with `result`", name, least, most)
		}
		return int(number)
	}
	r.Exit, r.Status = code("exit", 0, 255), code("status", 200, 599)
	return r
}

// oneOf gives the only one of some keys that a map has.
func (l *loader) oneOf(n *node, what string, keys []string) (string, *node) {
	found := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return n.Get(key) == nil })
	if len(found) != 1 {
		l.Addf(n.Pos, "%s needs exactly one of %s", what, strings.Join(keys, ", "))
		return "", nil
	}
	return found[0], n.Get(found[0])
}

// namesIn lists the names of one kind that a machine and its descendants have.
func namesIn[T any](m *machine.Machine, of func(*machine.Machine) map[string]T) (names []string) {
	for _, member := range m.Family() {
		names = slices.AppendSeq(names, maps.Keys(of(member)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// known reports a name that neither the machine nor a descendant has.
func known[T any](l *loader, kind, name string, at document.Pos, of func(*machine.Machine) map[string]T) string {
	if err := allKnown(kind, []string{name}, namesIn(l.m, of)); err != nil {
		l.Addf(at, "the machine has %v", err)
	}
	return name
}

func states(m *machine.Machine) map[string]*machine.State { return m.States }

func signals(m *machine.Machine) map[string]*schema.Schema { return m.Signals }

// rulebook is the rules and the limits of a machine or a policy.
type rulebook struct {
	rules  []*machine.Rule
	limits []*machine.Limit
}

// names are in the order written.
func (b rulebook) names() (names []string) {
	for _, r := range b.rules {
		names = append(names, r.Name)
	}
	for _, limit := range b.limits {
		names = append(names, limit.Name)
	}
	return names
}

// rulebook has all that can object to a call in one of the file's runs.
func (l *loader) rulebook() (b rulebook) {
	for _, m := range l.m.Family() {
		b.rules, b.limits = append(b.rules, m.Rules...), append(b.limits, m.Limits...)
	}
	if p := l.policy; p != nil {
		b.rules, b.limits = append(b.rules, p.Rules...), append(b.limits, p.Limits...)
	}
	return b
}

func tools(m *machine.Machine) map[string]*machine.Tool { return m.Tools }

func (l *loader) recordable(name string, at document.Pos) string {
	child, plain := false, false
	for _, m := range l.m.Family() {
		if t := m.Tools[name]; t != nil {
			child, plain = child || t.Machine != nil, plain || t.Machine == nil
		}
	}
	if child && !plain {
		l.Addf(at, "%s is a machine, which always runs; record the results of its tools", name)
	}
	return known(l, "tool", name, at, tools)
}
