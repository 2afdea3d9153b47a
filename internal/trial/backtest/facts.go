package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

const mostQuotedChars = 300

// fact is a decision without the parts that only explain it: the names of rules, reasons,
// errors and digests. A change of data is no fact until a request, a call or a route reads
// it.
type fact struct {
	kind    core.EventKind
	subject string
	// text and details are compared. A detail is shown only if it is the first to differ.
	text    string
	details []detail
	// args and why are shown, but not compared.
	args, why string
}

type detail struct{ label, value string }

func factAt(facts []fact, i int) fact {
	if i < len(facts) {
		return facts[i]
	}
	return fact{kind: "none", text: "do nothing more yet"}
}

// contrast describes two facts by the first point in which they differ.
func contrast(a, b fact) (was, is Decision, same bool) {
	if a.text != b.text {
		return a.describe(), b.describe(), false
	}
	for i, d := range a.details {
		if d != b.details[i] {
			x, y := text.ClipAtDifference(d.value, b.details[i].value, mostQuotedChars)
			word := func(v string) string { return fmt.Sprintf("%s, with %s %s", a.text, d.label, cmp.Or(v, "none")) }
			return Decision{a.kind, word(x)}, Decision{b.kind, word(y)}, false
		}
	}
	return was, is, true
}

func (f fact) describe() Decision {
	d := Decision{f.kind, f.text}
	if f.args != "" {
		d.Text += " with " + text.Clip(f.args, mostQuotedChars)
	}
	if f.why != "" {
		d.Text += " (" + text.Clip(f.why, mostQuotedChars) + ")"
	}
	return d
}

// side is a run under one of the definitions.
type side struct {
	*core.Run
	// state is the one that the latest fact is in.
	state *machine.State
	calls calls.Tracker
	// threads has how much of each a model has been sent.
	threads map[string]sent
}

type sent struct {
	messages int
	digest   value.Digest
}

func newSide(m *machine.Machine) side {
	return side{Run: core.New(m), threads: map[string]sent{}}
}

func canonical(v any) string { return string(value.Canonical(v)) }

// facts takes a decision that has just been made.
func (s *side) facts(d *core.Decision) (facts []fact) {
	effects, waiting := map[string]core.Effect{}, map[string]core.Waiter{}
	for _, e := range d.Effects {
		effects[e.ID] = e
	}
	for _, w := range s.View().Waiting {
		waiting[w.ID] = w
	}
	for _, e := range d.Events {
		call, change := s.calls.Follow(&e)
		f, tool := fact{kind: e.Kind, why: cmp.Or(e.Reason, e.Error)}, call.Tool
		switch e.Kind {
		case core.EventEnter:
			f.subject, f.text, s.state = e.State, "enter "+e.State, s.Machine().States[e.State]
		case core.EventBar:
			f.text = "bar " + e.State
		case core.EventAsk:
			f.text, f.details = "ask a model", s.request(effects[""])
		case core.EventDeny:
			if change == calls.Denied {
				f.text, f.why = "deny "+e.Tool, strings.TrimPrefix(e.Name+": "+e.Reason, ": ")
				if d.Input.Kind == core.InputPropose && e.ID == "" && e.Args == nil && e.Tool == d.Input.Name {
					f.args = d.Input.Args
				}
			}
		case core.EventRequest:
			f.text, f.args = "ask for approval of "+tool, canonical(waiting[e.Request].Args)
			people, shown, rules := needs(e.Needs)
			f.why, f.details = rules, []detail{{"the arguments", f.args}, {"the need for", people}, {"the approver seeing", shown}, {"the id", e.Request}}
		case core.EventDispatch:
			if s.ExternalTool(e.ID) != "" { // The agent performs it, so it has no effect here.
				effects[e.ID] = core.Effect{ID: e.ID, Tool: s.Machine().Tools[tool], Args: waiting[e.ID].Args}
			}
			f = callFact(e.Kind, effects[e.ID])
		case core.EventDecline:
			f.text, f.details = "refuse the agent's call as "+string(e.Outcome), []detail{{"the message", e.Error}}
		case core.EventJoin:
			f.text = "add the call to the request for " + tool
		case core.EventReconcile:
			f = callFact(e.Kind, effects[e.Name])
		case core.EventSettle:
			f.text, f.details = fmt.Sprintf("settle the call of %s as %s", tool, e.Outcome), []detail{{"the status", string(e.Status)}}
			if e.Outcome == machine.Succeeded && e.Status == "" {
				f.text = "clear a later call of " + tool
			} else if e.Outcome == machine.TimedOut && e.Status == "" {
				// Nobody approved it in time, but other people might have.
				f.details = append(f.details, detail{"the approvers", s.approvers()})
			}
		case core.EventOutcome:
			f.text = "give the state the outcome " + string(e.Outcome)
		case core.EventRetry:
			f.text = "try " + cmp.Or(tool, "the model") + " again"
			if e.Until == 0 {
				f.text = "fall back to " + e.Name
			}
		case core.EventDefer:
			f.text = "put off a call of " + tool
		case core.EventUnknown:
			f.text = "call the outcome of " + tool + " unknown"
		case core.EventWait:
			if s.state.Until != nil {
				f.text = "wait until " + time.UnixMilli(e.Until).UTC().Format(time.RFC3339)
			} else if s.state.Work != machine.Listen { // A change to `idle` shows later, at the point where it runs out.
				f.text = "wait for " + cmp.Or(s.state.Signal, s.state.Timer.String())
			}
		case core.EventEnd:
			f.text, f.details = "end as "+string(e.Status), []detail{{"the cause", string(e.Outcome)}, {"the result", canonical(e.Value)}}
		case core.EventUndoing:
			f.text = "undo its calls, and end as " + string(e.Status)
		case core.EventUndone:
			f.text = "count a call as undone"
		case core.EventUndoFailed:
			f.text = "leave an undo to a person"
		case core.EventUndoAgain:
			f.text = "try an undo again"
		case core.EventAmend:
			f.text, f.args = "take a correction of "+tool, canonical(e.Args)
		case core.EventEscalate:
			f.text = "escalate to the role " + e.Name
		case core.EventClose:
			f.text = "end once no call is unknown"
		case core.EventAbandon:
			f.text = "let the agent withdraw a call"
		case core.EventAwaitRoom:
			f.text = "have a call of " + tool + " wait for room"
		case core.EventFault:
			f.text = "fail to evaluate"
		case core.EventSkip:
			f.text = "skip a proposed call"
		case core.EventNotReconciled:
			f.text = "leave a call unknown"
		case core.EventVote:
			f.text = "count an approval"
		case core.EventVeto:
			f.text = "take a rejection"
		case core.EventRefusal:
			f.text = "refuse a person's decision"
		case core.EventReceive:
			f.text = "take a signal"
		case core.EventStop:
			f.text = "cancel"
		case core.EventAdmit, core.EventSet, core.EventAppend, core.EventMerge, core.EventTakeKey, core.EventUse,
			core.EventPause, core.EventWake, core.EventLate, core.EventLost, core.EventSetAside, core.EventHear, core.EventCarry,
			core.EventChildWaits, core.EventChildReady, core.EventChildResumed, core.EventAttest, core.EventWithdraw,
			core.EventRoom, core.EventUpgrade, core.EventBlock, core.EventUnblock, core.EventMove, core.EventShare, core.EventObserved,
			core.EventInForce, core.EventHold:
			// These make a difference only through a later event, which is compared.
		case core.EventDetach:
			fallthrough
		default:
			f.text = "record " + string(e.Kind)
		}
		if f.text != "" {
			facts = append(facts, f)
		}
	}
	return facts
}

func (s *side) approvers() string {
	var all []string
	for _, a := range s.Approvers() {
		all = append(all, fmt.Sprint(a.Name, slices.Sorted(slices.Values(a.Roles))))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func callFact(kind core.EventKind, e core.Effect) fact {
	args := canonical(e.Args)
	return fact{kind: kind, text: "call " + e.Tool.Name, args: args, details: []detail{
		{"the arguments", args}, {"the tool as", e.Tool.Backend()}, {"the sandbox", e.Tool.Sandbox.String()}, {"the id", e.ID},
	}}
}

// needs gives what rules ask of people in one form, however many rules ask it.
func needs(all []core.Need) (people, shown, rules string) {
	counts, most := map[string]int{}, 0
	var words, seen, names []string
	for _, need := range all {
		counts[need.Role], names = max(counts[need.Role], need.Count), append(names, need.Rule)
		if need.Role != "" {
			most = max(most, need.Count)
		}
		if len(need.By)+len(need.Not) > 0 {
			words = append(words, "people"+need.Who())
		}
		if need.See != nil {
			seen = append(seen, canonical(need.See))
		}
	}
	for _, role := range slices.Sorted(maps.Keys(counts)) {
		// One person counts towards every rule.
		if role != "" || counts[role] > most {
			words = append(words, fmt.Sprintf("%d of %s", counts[role], cmp.Or(role, "anyone")))
		}
	}
	slices.Sort(seen)
	return strings.Join(words, " and "), strings.Join(slices.Compact(seen), " "), strings.Join(names, ", ")
}

func fileNames(files []file.File) (names []string) {
	for _, f := range files {
		names = append(names, "the file "+f.String())
	}
	return names
}

// request gives all that a model would be sent. Of a thread, it gives a digest of what
// was sent before, and the messages since.
func (s *side) request(e core.Effect) []detail {
	r, earlier := e.Request, s.threads[e.State.Thread]
	data, tools := fileNames(r.Files), []string(nil)
	if r.See != nil {
		data = append(data, string(r.See))
	}
	for _, m := range r.Thread[earlier.messages:] {
		if m.Role != model.Assistant { // A reply is the recorded one on both sides.
			data = append(append(data, fileNames(m.Files)...), m.Text)
		}
	}
	shown := strings.Join(data, "\n")
	if r.Threaded {
		s.threads[e.State.Thread] = sent{len(r.Thread), value.Sum("pawl/backtest", earlier.digest[:], []byte(shown))}
	}
	for _, t := range r.Tools {
		tools = append(tools, fmt.Sprintf("%s %q %s", t.Name, t.Description, normal(t.Args)))
	}
	slices.Sort(tools)
	ref, _ := s.Machine().FindModel(e.Model, s.Origin().Casting) // A model that is not found has no server.
	server := ref.Server
	return []detail{
		{"the model", e.Model},
		{"the model's server", strings.TrimSpace(strings.Join([]string{server.Kind, server.URL + server.URLVariable, server.KeyVariable}, " "))},
		{"the reasoning effort", r.Effort},
		{"the temperature", r.Temperature},
		{"the instructions", r.Instructions},
		{"the data", shown},
		{"a thread of", fmt.Sprintf("%s, %.12s", text.Count(len(r.Thread), "message"), earlier.digest)},
		{"the tools", strings.Join(tools, ", ")},
		{"the output schema", normal(r.Output)},
	}
}

func normal(source []byte) string {
	v, err := value.Parse(source)
	if err != nil {
		return string(source)
	}
	return canonical(schema.Normalize(v, true))
}
