package machine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
)

// Undo says how a tool's calls are taken back when their run does not succeed.
type Undo struct {
	Tool *Tool
	// FreesOnce and FreesLimits say that an undone call gives back its `once` key, and its
	// shares of limits.
	FreesOnce, FreesLimits bool

	Attempts         int
	Backoff, Timeout time.Duration
}

// SpareUndoCalls is what one try at an undo may make beyond its attempts, for crashes and `reconcile`.
const (
	SpareUndoCalls = 100
	MostUndoCalls  = maxAttempts + SpareUndoCalls
)

const (
	undoAttempts = 3
	undoBackoff  = time.Second
)

var (
	undoKeys = strings.Fields("tool frees retry timeout")
	// undoArgs are what an undo is called with.
	undoArgs = strings.Fields("args result call_id")
)

// UndoTools lists the tools that undo others, by name.
func (m *Machine) UndoTools() (tools []*Tool) {
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		if undo := m.Tools[name].Undo; undo != nil {
			tools = union(tools, undo.Tool)
		}
	}
	return tools
}

// Helpers lists the tools that may run to reconcile or to undo a call of t.
func (t *Tool) Helpers() (tools []*Tool) {
	if t.Reconcile != nil {
		tools = append(tools, t.Reconcile)
	}
	if t.Undo != nil {
		tools = append(append(tools, t.Undo.Tool), t.Undo.Tool.Helpers()...)
	}
	return tools
}

// compileUndo reads `undo` and `final`. tools is the file's map of all tools.
func (l *loader) compileUndo(t *Tool, tools *node) {
	n := tools.Get(t.Name)
	undo, final := n.Get("undo"), n.Get("final")
	t.Final = l.flag(final, "final", false)
	switch {
	case t.Final && t.Effect == Read:
		l.Addf(final.Pos, "a read changes nothing, so it can't be final; remove this")
	case undo == nil:
	case t.Effect == Read:
		l.Addf(undo.Pos, "a read changes nothing, so it needs no undo; remove this")
	case t.Final:
		l.Addf(undo.Pos, "a final call is never undone; keep one of undo and final")
	default:
		t.Undo = l.undo(t, undo)
	}
	if t.Undo != nil {
		l.checkUndoTool(t.Undo.Tool, tools.Get(t.Undo.Tool.Name), undo.Pos)
	}
}

// undo reads a tool's name, or a map that has one. It gives nil if there is no such tool.
func (l *loader) undo(t *Tool, n *node) *Undo {
	u, name := &Undo{Attempts: undoAttempts, Backoff: undoBackoff, Timeout: defaultTimeout}, n
	if n.Kind == document.Map {
		l.keys(n, "undo", undoKeys)
		name = l.need(n, "tool", "undo", "TOOL")
		u.Timeout = l.duration(n.Get("timeout"), "timeout", defaultTimeout, time.Millisecond)
		if retry := n.Get("retry"); retry != nil {
			u.Attempts, u.Backoff = l.retry(retry, undoBackoff)
		}
		for _, item := range l.list(n.Get("frees"), "frees") {
			word := l.word(item, "an item of frees", "", "once", "limits")
			u.FreesOnce, u.FreesLimits = u.FreesOnce || word == "once", u.FreesLimits || word == "limits"
			if word == "once" && t.Once == nil {
				l.Addf(item.Pos, "the tool %s has no once key to free; add one, or remove this", t.Name)
			}
		}
	}
	u.Tool = l.tool(name)
	if u.Tool == nil {
		return nil
	}
	return u
}

// checkUndoTool finds now what would otherwise show only once a run has failed. n is the tool as written.
func (l *loader) checkUndoTool(t *Tool, n *node, at document.Pos) {
	switch final := n.Get("final"); {
	case t.Kind == ExternalTool || t.Kind == MachineTool:
		l.Addf(at, "undo can't name a machine or an external tool; name a write that pawl runs itself")
	case t.Effect == Read:
		l.Addf(at, "undo must name a write; give %s `effect: idempotent` or `effect: write`", t.Name)
	case n.Get("undo") != nil || final != nil && final.Scalar == true:
		l.Addf(at, "%s undoes another tool, so it can't have undo or final itself; declare a second tool for that", t.Name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(l.required(t)))) {
		if !slices.Contains(undoArgs, name) && !slices.Contains(t.Bound, name) {
			l.Addf(at, "an undo is given args, result and call_id, and %s requires %q; bind it there, as in `bind: {%[2]s: args.result.%[2]s}`", t.Name, name)
		}
	}
	for _, name := range undoArgs {
		if _, known := t.Args.Shape().Field(name); !known && t.Closed() {
			l.Addf(at, "an undo is given %q, which the args of %s do not allow; add it to their properties", name, t.Name)
		}
	}
}
