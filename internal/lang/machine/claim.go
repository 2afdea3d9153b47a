package machine

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
)

// ClaimKind is the key that says what a claim claims.
type ClaimKind string

// The kinds of claim.
const (
	OnlyAfter  ClaimKind = "only_after"
	NeverAfter ClaimKind = "never_after"
	AtMost     ClaimKind = "at_most"
	Needs      ClaimKind = "needs"
	Hide       ClaimKind = "hide"
	// UndoneUnless claims that each call is undone, or else followed by what After names.
	UndoneUnless ClaimKind = "undone_unless"
)

// Claim is a fact about every run, for package prove to check.
type Claim struct {
	Name string
	Pos  document.Pos
	Kind ClaimKind
	// Reach and After each list what their name could mean: a state, a tool or both.
	Reach, After []Target
	Most         int64
	Hidden       expr.Path
	// Needed is what every call needs: approval, or [NeedsTrust].
	Needed string
}

// NeedsTrust is the [Claim.Needed] of a claim that a rule about trust judges every call.
const NeedsTrust = "trust"

// Target is the states, or the tools, of one name in a machine and its descendants.
type Target struct {
	Name   string
	States []*State
	Tools  []*Tool
}

// Hides reports whether the machine claims to keep some field from models and agents.
func (m *Machine) Hides() bool {
	return slices.ContainsFunc(m.Claims, func(c *Claim) bool { return c.Kind == Hide })
}

var claimKeys = strings.Fields("reach only_after never_after at_most needs undone_unless hide")

// claims reads the machine's claims. It runs once the descendants are loaded, because a
// claim may name their states and tools.
func (l *loader) claims() {
	for _, f := range l.entries(l.root.Get("claims"), "claims") {
		n, what := f.Value, "the claim "+f.Key
		if !l.keys(n, what, claimKeys) {
			continue
		}
		kinds := slices.DeleteFunc(slices.Clone(claimKeys[1:]), func(key string) bool { return n.Get(key) == nil })
		if len(kinds) != 1 || (n.Get("reach") == nil) != (ClaimKind(kinds[0]) == Hide) {
			l.Addf(f.Pos, "%s needs `hide` alone, or `reach` with one of only_after, never_after, at_most, needs and undone_unless", what)
			continue
		}
		c, rest := &Claim{Name: f.Key, Pos: f.Pos, Kind: ClaimKind(kinds[0]), Reach: l.targets(n.Get("reach"))}, n.Get(kinds[0])
		switch c.Kind {
		case OnlyAfter, NeverAfter:
			c.After = l.targets(rest)
		case AtMost:
			c.Most = l.count(rest, "at_most", 0, 0, maxCount)
		case Needs:
			c.Needed = l.word(rest, "needs", "", "approval", NeedsTrust)
			c.Reach = l.onlyTools(c.Reach, n.Get("reach"), "need approval or trust")
		case UndoneUnless:
			c.Reach, c.After = l.onlyTools(c.Reach, n.Get("reach"), "be undone"), l.targets(rest)
		case Hide:
			c.Hidden = l.hiddenPath(rest)
		}
		l.m.Claims = append(l.m.Claims, c)
	}
}

func (l *loader) onlyTools(named []Target, n *node, what string) []Target {
	tools := slices.DeleteFunc(slices.Clone(named), func(t Target) bool { return t.Tools == nil })
	if len(named) > 0 && len(tools) == 0 {
		l.Addf(n.Pos, "only a call can %s; name a tool", what)
	}
	return tools
}

// targets looks a name up. A tool is any of that name in the family. A state is the
// machine's own, or else any descendant's.
func (l *loader) targets(n *node) (found []Target) {
	if n == nil {
		return nil
	}
	name, only := l.text(n, "the name of a state or a tool"), ""
	if kind, rest, ok := strings.Cut(name, ":"); ok && (kind == "state" || kind == "tool") {
		name, only = strings.TrimSpace(rest), kind
	}
	states, tools := Target{Name: name}, Target{Name: name}
	family := l.m.Family()
	for _, m := range family {
		if s := m.States[name]; s != nil && only != "tool" && (m == l.m || l.m.States[name] == nil) {
			states.States = append(states.States, s)
		}
		if t := m.Tools[name]; t != nil && only != "state" {
			tools.Tools = append(tools.Tools, t)
		}
	}
	found = slices.DeleteFunc([]Target{tools, states}, func(t Target) bool { return t.States == nil && t.Tools == nil })
	if len(found) == 0 {
		l.missing(n.Pos, "state or tool", name, func() (known []string) {
			for _, m := range family {
				known = slices.Concat(known, names(m.States)(), names(m.Tools)())
			}
			return known
		})
	}
	return found
}

func (l *loader) hiddenPath(n *node) expr.Path {
	if n.Kind == document.List {
		l.Addf(n.Pos, "hide takes one field, such as input.customer.id; write a claim for each")
		return nil
	}
	reads := l.scope.Expr(n, "").Reads()
	if len(reads) == 1 && reads[0].Copied && reads[0].Path[0] == "input" {
		return reads[0].Path
	} else if len(reads) > 0 || l.Len() == 0 {
		l.Addf(n.Pos, "hide takes a field of the input, such as input.customer.id")
	}
	return nil
}
