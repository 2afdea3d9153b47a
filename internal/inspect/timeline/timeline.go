// Package timeline tells a run's records in words: what the model saw, what it
// proposed, and what the gate said and why.
package timeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Tone says how a line should stand out.
type Tone int

// The tones. Heading marks the entry into a state.
const (
	Plain Tone = iota
	Heading
	Good
	Warn
	Bad
)

// Line is one thing that happened. Its strings hold users' and models' text as it
// came, so whoever shows them must escape them.
type Line struct {
	// Kind is that of the input or the event, and State where the run was.
	Kind, State string
	Tone        Tone
	// Actor is who or what acted or, in a heading, the state.
	Actor string
	Text  string
}

// Teller describes the entries of one run, which it must be given in order.
type Teller struct {
	// Clip, unless zero, is the most characters of any one value to give.
	Clip int
	// Explain adds, to each denial by a rule, the values that made the rule object. The
	// Teller must then be given every entry from the first.
	Explain bool

	explainer explainer
	state     *machine.State
	asked     bool
	// price is that of the model that was last asked.
	price *model.Price
	// names has the short name of each call of this state, by its id. setAside has those
	// of the calls that were set aside or may be undone, which outlast their state.
	names    map[string]string
	setAside map[string]string
	retries  map[string]int
	// inForce is what the run last recorded as binding it.
	inForce core.InForce
	kind    string
	lines   []Line
}

// Tell describes an entry that has just been applied to run.
func (t *Teller) Tell(run *core.Run, entry *core.Entry) []Line {
	t.lines, t.kind = nil, string(entry.Input.Kind)
	t.input(run, &entry.Input)
	var causes map[int][]string
	if t.Explain {
		causes = t.explainer.causes(run.Machine(), entry, t.Clip)
	}
	proposalDue := entry.Input.Kind == core.InputPropose
	for i := range entry.Events {
		proposalDue = proposalDue && !t.proposal(&entry.Input, entry.Events[i:])
		t.kind = string(entry.Events[i].Kind)
		t.event(run, entry, &entry.Events[i])
		for _, cause := range causes[i] {
			t.say(Plain, "gate", "  %s", cause)
		}
	}
	return t.lines
}

func (t *Teller) say(tone Tone, actor, format string, args ...any) {
	line := Line{Kind: t.kind, Tone: tone, Actor: actor, Text: fmt.Sprintf(format, args...)}
	if t.state != nil {
		line.State = t.state.Name
	}
	t.lines = append(t.lines, line)
}

func (t *Teller) text(s string) string {
	if t.Clip == 0 {
		return s
	}
	return text.Clip(s, t.Clip)
}

func (t *Teller) value(v any) string { return t.text(string(value.Canonical(v))) }

// detail gives what follows a colon, if there is anything.
func (t *Teller) detail(s string) string {
	if s == "" {
		return ""
	}
	return ": " + t.text(s)
}

func (t *Teller) input(run *core.Run, in *core.Input) {
	switch in.Kind {
	case core.InputStart:
		t.say(Plain, "start", "%s, by %s, with %s", run.Machine().Name, in.Origin.Principal.ID, t.value(in.Origin.Input))
		if in.Origin.Event != "" {
			t.say(Plain, "event", "%s", t.text(in.Origin.Event))
		}
		for _, name := range slices.Sorted(maps.Keys(in.Origin.Pinned)) {
			if v := in.Origin.Pinned[name]; v != nil {
				t.say(Plain, "pinned", "%s is %s", name, t.value(*v))
			}
		}
		if in.Origin.Observe {
			t.say(Warn, "gate", "only observes the rules and limits of the machine in this run")
		}
		if fork := in.Origin.Fork; fork != nil {
			t.say(Warn, "fork", "what follows is copied from %s, and nothing in it ran again", fork.Run)
		}
	case core.InputFork:
		t.say(Warn, "fork", "goes on by itself from here, with no approval inherited, for %s", t.person(in))
	case core.InputResume:
		t.say(Plain, "pawl", "resumed")
	case core.InputReply:
		t.reply(in.Reply)
		if in.Note != "" {
			t.say(Warn, "model", "that reply was %s", t.text(in.Note))
		}
	case core.InputTick, core.InputResult, core.InputPropose, core.InputReport, core.InputWithdraw, core.InputObserve, core.InputApprove,
		core.InputReject, core.InputResolve, core.InputSignal, core.InputCancel, core.InputChildReady, core.InputRecheck,
		core.InputUpgrade, core.InputBlock, core.InputMove, core.InputShare:
		// These are described with the events that they cause.
	default:
		t.say(Warn, "pawl", "received an input of the kind %s", in.Kind)
	}
}

func (t *Teller) reply(reply *model.Reply) {
	var said []string
	if v, err := value.Parse([]byte(reply.Text)); err == nil {
		said = append(said, "proposed "+t.value(v))
	} else if reply.Text != "" {
		said = append(said, "said "+t.value(reply.Text))
	}
	for _, call := range reply.Calls {
		said = append(said, "proposed the call "+t.text(call.Name)+" "+t.text(call.Args))
	}
	if len(said) == 0 {
		said = []string{"gave no text"}
	}
	said[len(said)-1] += t.usage(reply.Usage)
	for _, line := range said {
		t.say(Plain, "model", "%s", line)
	}
}

func (t *Teller) person(in *core.Input) string {
	who := in.By.ID + " (" + strings.Join(slices.Concat(in.By.Roles, []string{in.By.Via}), ", ") + ")"
	return who + t.detail(in.Note)
}

// Time writes a recorded time for people, in the local zone.
func Time(ms int64) string { return time.UnixMilli(ms).Format("2006-01-02 15:04:05 MST") }
