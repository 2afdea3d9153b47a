package timeline

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
)

// proposal describes an outside agent's call, if the gate takes it up at the first of these
// events. A record may hold much else before that, or leave the call for a later one.
func (t *Teller) proposal(in *core.Input, events []core.Event) (described bool) {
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

// keepName describes a call that is set aside, and keeps its name for later states.
func (t *Teller) keepName(id, call string) {
	if t.setAside == nil {
		t.setAside = map[string]string{}
	}
	t.setAside[id] = call
	t.say(Plain, "gate", "%s is set aside; once it is approved, the agent may make the same call, once", call)
}
