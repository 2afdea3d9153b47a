package eval

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// byDataset is the [core.Person.Via] of a case's answers.
const byDataset = "dataset"

// Case is one input, with what stands in for the world and what is expected.
type Case struct {
	ID, Category string

	line   int
	input  any
	labels map[string]any
	// A script is either in a file or given as lines.
	scriptFile string
	script     []byte
	results    []recordedResult
	people     []answer
	expect     []expectation
}

// recordedResult stands in for calls of a tool that have at least these arguments.
type recordedResult struct {
	tool   string
	args   map[string]any
	result tool.Result
}

// answer is what somebody does when a run waits. With no kind, they let time pass.
type answer struct {
	in    core.Input
	tool  string
	pause time.Duration
	line  int
}

func (l *loader) oneCase(n *node) *Case {
	if l.Full() || !l.Keys(n, "a case", []string{"id", "category", "description", "input", "labels", "script", "results", "people", "expect"}) {
		return nil
	}
	c := &Case{
		ID: l.Name(l.Need(n, "id", "the case", "first"), "id"), Category: cmp.Or(l.Name(n.Get("category"), "category"), "uncategorized"),
		line: n.Line, labels: l.object(n.Get("labels"), "labels"), results: l.results(n.Get("results")),
	}
	l.Text(n.Get("description"), "description")
	input := cmp.Or(n.Get("input"), &node{Pos: n.Pos, Kind: document.Map})
	c.input = input.Value()
	if len(input.JSON()) > value.MaxBytes {
		l.Addf(input.Pos, "the input is larger than the limit of %d MiB; let a tool read the large part", value.MaxBytes>>20)
	} else if violation, ok := errors.AsType[*schema.Violation](l.m.Input.Check(c.input)); ok {
		l.Addf(input.Find(violation.Path).Pos, "the input does not fit the machine's schema: %v", violation)
	}
	l.script(c, n.Get("script"))
	for _, item := range l.items(n.Get("people"), "people") {
		c.people = append(c.people, l.answer(item))
	}
	own := l.expectations(n.Get("expect"))
	c.expect = append(slices.DeleteFunc(slices.Clone(l.shared), func(shared expectation) bool {
		return slices.ContainsFunc(own, func(e expectation) bool { return e.name == shared.name })
	}), own...)
	if len(c.expect) == 0 {
		c.expect = l.expectations(&node{Pos: n.Pos, Scalar: "status == 'succeeded'"})
	}
	return c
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
		return
	}
	if file, named := n.Scalar.(string); named {
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(l.File), file)
		}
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

var attemptKeys = []string{"result", "malformed", "error", "timeout"}

func (l *loader) results(n *node) (all []recordedResult) {
	if n != nil && n.Kind == document.Map {
		for _, f := range n.Fields {
			all = append(all, recordedResult{tool: l.recordable(f.Key, f.Pos), result: tool.Result{End: tool.Answered, Value: f.Value.Value()}})
		}
		return all
	}
	for _, item := range l.items(n, "results") {
		if !l.Keys(item, "a recorded result", append([]string{"tool", "args"}, attemptKeys...)) {
			continue
		}
		r := recordedResult{args: l.object(item.Get("args"), "args")}
		if name := l.Need(item, "tool", "the recorded result", "search"); name != nil {
			r.tool = l.recordable(l.Text(name, "tool"), name.Pos)
		}
		switch key, v := l.oneOf(item, "a recorded result", attemptKeys); key {
		case "result":
			r.result = tool.Result{End: tool.Answered, Value: v.Value()}
		case "malformed":
			r.result = tool.Result{End: tool.Answered, Unfit: "the output can't be read: " + l.Text(v, key)}
		case "error":
			r.result = tool.Result{End: tool.Refused, Error: l.Text(v, key)}
		case "timeout":
			r.result.End = tool.TimedOut
			if v.Scalar != true {
				l.Addf(v.Pos, "timeout must be true, not %s", v.Describe())
			}
		}
		all = append(all, r)
	}
	return all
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

// known reports a name that neither the machine nor a descendant has.
func known[T any](l *loader, kind, name string, at document.Pos, of func(*machine.Machine) map[string]T) string {
	var names []string
	for _, m := range l.m.Family() {
		names = append(names, slices.Sorted(maps.Keys(of(m)))...)
	}
	if err := allKnown(kind, []string{name}, names); err != nil {
		l.Addf(at, "the machine has %v", err)
	}
	return name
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

var (
	answerKeys  = []string{"approve", "reject", "signal", "resolve", "wait"}
	answerKinds = map[string]core.InputKind{
		"approve": core.InputApprove, "reject": core.InputReject, "signal": core.InputSignal, "resolve": core.InputResolve, "cancel": core.InputCancel,
	}
)

func (l *loader) answer(n *node) answer {
	by := &core.Person{ID: "eval", Via: byDataset}
	a := answer{in: core.Input{By: by}, line: n.Line}
	if n.Kind != document.Map {
		a.in.Kind = answerKinds[l.Word(n, "an entry of people", "", "approve", "reject", "cancel")]
		return a
	}
	key, v := l.oneOf(n, "an entry of people", answerKeys)
	allowed := []string{key, "as", "roles"}
	a.in.Kind = answerKinds[key]
	switch key {
	case "":
		return a
	case "approve", "reject":
		a.tool = known(l, "tool", l.Text(v, key), v.Pos, tools)
	case "signal":
		a.in.Name = known(l, "signal", l.Text(v, key), v.Pos, func(m *machine.Machine) map[string]*schema.Schema { return m.Signals })
		a.in.Value, allowed = cmp.Or(n.Get("payload"), &node{Kind: document.Map}).Value(), append(allowed, "payload")
	case "resolve":
		a.in.Outcome = machine.Outcome(l.Word(v, key, "", string(machine.Succeeded), string(machine.Failed)))
		a.in.Value, allowed = cmp.Or(n.Get("result"), &node{}).Value(), append(allowed, "result")
	case "wait":
		var ok bool
		a.pause, ok = machine.ParseDuration(value.Text(v.Scalar))
		if !ok {
			l.Addf(v.Pos, "wait must be a length of time, such as 30s, 2h or 7d")
		}
	}
	l.Keys(n, "this entry of people", allowed)
	by.ID = cmp.Or(l.Name(n.Get("as"), "as"), by.ID)
	for _, role := range l.items(n.Get("roles"), "roles") {
		by.Roles = append(by.Roles, l.Name(role, "a role"))
	}
	return a
}
