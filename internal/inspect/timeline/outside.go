package timeline

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
)

// proposal tells an outside agent's call, if the gate takes it up at the first of these
// events. A record may hold much else before that, or leave the call for a later one.
func (t *Teller) proposal(in *core.Input, events []core.Event) (told bool) {
	if events[0].Kind == core.EventDeny && events[0].ID == "" {
		events = events[max(0, slices.IndexFunc(events, func(e core.Event) bool { return e.Kind != core.EventDeny })):]
	}
	if kind := events[0].Kind; kind != core.EventDecline && kind != core.EventJoin && (kind != core.EventAdmit || t.state.Work != machine.Listen) {
		return false
	}
	t.kind = string(in.Kind)
	if in.By != nil {
		t.say(Plain, "agent", "proposed the call %s %s, as %s", t.text(in.Name), t.text(in.Args), t.person(in))
	} else {
		t.say(Plain, "agent", "proposed the call %s %s", t.text(in.Name), t.text(in.Args))
	}
	return true
}

// outside tells the events that only an outside agent's run has.
func (t *Teller) outside(e *core.Event) {
	switch e.Kind {
	case core.EventDecline:
		t.say(Plain, "gate", "told the agent %s", t.value(e.Error))
	case core.EventSetAside:
		if t.shelved == nil {
			t.shelved = map[string]string{}
		}
		t.shelved[e.ID] = t.call(e.ID)
		t.say(Plain, "gate", "%s is set aside; once it is approved, the agent may make the same call, once", t.call(e.ID))
	case core.EventJoin:
		t.say(Warn, "gate", "that call waits for the same approval as %s", t.call(e.ID))
	case core.EventHear:
		if e.Name != "" {
			t.say(Plain, "machine", "heard the signal %s", e.Name)
		}
	default:
	}
}
