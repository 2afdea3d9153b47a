package timeline

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
)

// followInForce describes what has changed in what binds the run.
func (t *Teller) followInForce(now *core.InForce) {
	was := t.inForce
	t.inForce = *now
	t.source("the store's policy", "set", was.Policy, now.Policy)
	t.source("the rules of the definition", "served", was.Edit, now.Edit)
	for _, p := range was.Pauses {
		if !slices.Contains(now.Pauses, p) {
			t.say(Good, "gate", "saw that this pause is over: %s", t.text(p.String()))
		}
	}
	for _, p := range now.Pauses {
		if !slices.Contains(was.Pauses, p) {
			t.say(Warn, "gate", "saw that %s (%s)", t.text(p.String()), Time(p.At))
		}
	}
}

func (t *Teller) source(what, how string, was, is core.Source) {
	switch {
	case was.Hash == is.Hash:
	case is == core.Source{}:
		t.say(Plain, "gate", "no longer applies %s %.12s", what, was.Hash)
	default:
		t.say(Plain, "gate", "applies %s %.12s, which %s %s at %s", what, is.Hash, t.text(is.By), how, Time(is.At))
	}
}

func (t *Teller) hold(e *core.Event) {
	if core.WaitKind(e.Name) == core.ForLimit { // The wait for room has its own line.
		return
	}
	what := "the agent's calls of " + e.Tool
	if e.ID != "" {
		what = t.callName(e.ID)
	}
	t.say(Warn, "gate", "holds %s%s", what, t.detail(e.Reason))
}
