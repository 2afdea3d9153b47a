package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// place is the part of a machine, such as one rule, under which changes are reported.
type place struct {
	*pair
	kind, name string
	// refusals are what a tightening here can cause.
	refusals []refusal
	// held names the tools whose calls a tightening here can make wait.
	held []string
}

func (p *pair) at(kind, name string) place { return place{pair: p, kind: kind, name: name} }

func (p place) note(permits Permits, what, was, is string) {
	if permits == Less {
		after, fails := p.consequence()
		if after != "" {
			permits, what = More, what+", and what it refuses can lead to "+after
		} else if loop := p.reorderedLoop(); loop != nil {
			permits, what = More, what+", and in "+loop.Name+" a model's later write can now go ahead of one that waits"
		} else if i := slices.IndexFunc(p.held, func(name string) bool { return cmp.Or(p.is.Tools[name], &machine.Tool{}).Amendable }); i >= 0 {
			permits, what = More, what+", and whoever is asked may correct the arguments of "+p.held[i]
		} else if i := slices.IndexFunc(fails, func(m *machine.Machine) bool { return len(m.UndoTools()) > 0 }); i >= 0 {
			what += ", and a run that it fails may undo its calls, by " + strings.Join(toolNames(fails[i].UndoTools()), ", ")
		}
	}
	p.changes = append(p.changes, Change{permits, p.child, p.kind, p.name, what, was, is})
}

// text notes a key that was added, removed or changed.
func (p place) text(permits Permits, key, was, is string) {
	switch {
	case was == is:
	case was == "":
		p.note(permits, key+" is added", was, is)
	case is == "":
		p.note(permits, key+" is removed", was, is)
	default:
		p.note(permits, key+" is changed", was, is)
	}
}

// asWritten takes any change in the text of these keys to permit more.
func (p place) asWritten(was, is object, keys ...string) {
	for _, key := range keys {
		p.text(More, key, quote(was[key]), quote(is[key]))
	}
}

func (p place) template(permits Permits, key string, was, is *expr.Template) {
	if !p.Same(was, is) {
		p.differs(permits, key, was.Expanded(), is.Expanded())
	}
}

// differs is like text, for values that are known to differ even if they look the same, as
// when only white space has changed.
func (p place) differs(permits Permits, key, was, is string) {
	p.text(permits, key, was, is)
	if was == is {
		p.note(permits, key+" is changed", was, is)
	}
}

// compareLimit notes a change in a limit whose higher values permit more.
func compareLimit[N ~int | ~int64](p place, key string, was, is N) {
	if is > was {
		p.note(More, key+" rises", amountText(was), amountText(is))
	} else if is < was {
		p.note(Less, key+" falls", amountText(was), amountText(is))
	}
}

func amountText(limit any) string {
	if d, ok := limit.(time.Duration); ok {
		return text.Length(d)
	}
	return fmt.Sprint(limit)
}

// compareOptionalLimit is like compareLimit, for a limit whose zero means that there is
// none.
func compareOptionalLimit[N ~int | ~int64](p place, key string, was, is N) {
	switch {
	case was == is:
	case was == 0:
		p.text(Less, key, "", amountText(is))
	case is == 0:
		p.text(More, key, amountText(was), "")
	default:
		compareLimit(p, key, was, is)
	}
}

// set compares lists of which the longer permits more.
func (p place) set(key string, was, is []string) {
	if added := missing(is, was); added != "" {
		p.note(More, key+" has more", "", added)
	}
	if removed := missing(was, is); removed != "" {
		p.note(Less, key+" has fewer", removed, "")
	}
}

func missing(names, from []string) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return slices.Contains(from, name) }), ", ")
}

// schema notes a change in a schema, and quotes only the parts that differ.
func (p place) schema(key string, was, is any) {
	narrower, wider := schema.Within(is, was), schema.Within(was, is)
	annotated := narrower && wider
	a, b := withoutShared(schema.Normalize(was, annotated), schema.Normalize(is, annotated))
	switch {
	case !narrower:
		p.note(More, key+" may allow more values", quote(a), quote(b))
	case !wider:
		p.note(Less, key+" allows fewer values", quote(a), quote(b))
	case !value.Equal(a, b):
		p.note(Same, key+" is described otherwise", quote(a), quote(b))
	}
}

// withoutShared takes from two values the fields that they share.
func withoutShared(a, b any) (any, any) {
	x, _ := a.(map[string]any)
	y, _ := b.(map[string]any)
	if x == nil || y == nil {
		return a, b
	}
	x, y = maps.Clone(x), maps.Clone(y)
	for key, v := range x {
		if w, both := y[key]; both && value.Equal(v, w) {
			delete(x, key)
			delete(y, key)
		} else if both {
			x[key], y[key] = withoutShared(v, w)
		}
	}
	return x, y
}
