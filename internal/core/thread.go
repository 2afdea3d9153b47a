package core

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// thread is a conversation. It is not recorded as such: each message is built from
// the one record that holds its text.
type thread struct {
	messages []model.Message
	chars    int64
	// see is what last joined from a state's `see`.
	see []byte
	ids map[string]bool
	// askedAt is how many states the run had entered when a model was last sent the thread.
	askedAt int
	// results can still be shortened. lastReply is the place of the latest reply.
	results   []heldResult
	lastReply int

	// proposed are the latest reply's calls, until all are observed. offered are the
	// tools that it could choose among, and taken counts those put to the gate.
	proposed []*proposedCall
	offered  []*machine.Tool
	taken    int
}

// proposedCall is a call in a reply.
type proposedCall struct {
	*model.Call
	// args is nil if they are no JSON object, and unreadable says why.
	args       map[string]any
	unreadable error
	// admitted is set once it is admitted. Otherwise told is why it was not.
	admitted *call
	told     string
}

// Thread gives a thread's messages so far. They are the run's, and are not to be changed.
func (r *Run) Thread(name string) []model.Message {
	if t := r.threads[name]; t != nil {
		return slices.Clip(t.messages)
	}
	return nil
}

func (r *Run) thread(name string) *thread {
	//plant:sim threads-mixed-up before $2 = "one"
	if r.threads[name] == nil {
		r.threads[name] = &thread{ids: map[string]bool{}}
	}
	return r.threads[name]
}

func (t *thread) add(m model.Message) {
	chars := int64(utf8.RuneCountInString(m.Text))
	t.hold(m, chars)
	if m.Role == model.Assistant {
		t.lastReply = len(t.messages)
	}
	t.messages, t.chars = append(t.messages, m), t.chars+chars
	for _, c := range m.Calls {
		t.chars += int64(utf8.RuneCountInString(c.Name) + utf8.RuneCountInString(c.Args))
	}
}

var wireID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// addReply adds a reply. Observations pair with calls by position, so an id that is
// missing, repeated or unfit for a provider is simply replaced.
func (t *thread) addReply(version semantics.Version, q *machine.Question, reply *model.Reply) {
	calls := slices.Clone(reply.Calls)
	for i := range calls {
		for n := len(t.ids); !wireID.MatchString(calls[i].ID) || t.ids[calls[i].ID]; n++ {
			calls[i].ID = "call_" + strconv.Itoa(n+1)
		}
		t.ids[calls[i].ID] = true
	}
	t.add(model.Message{Role: model.Assistant, Text: reply.Text, Calls: calls, Thinking: reply.Thinking})
	t.proposed, t.offered, t.taken = readCalls(version, calls), q.Tools, 0
}

func readCalls(version semantics.Version, calls []model.Call) []*proposedCall {
	all := make([]*proposedCall, len(calls))
	for i := range calls {
		p := &proposedCall{Call: &calls[i]}
		v, err := version.ParseJSON([]byte(cmp.Or(strings.TrimSpace(p.Args), "{}")))
		p.args, _ = v.(map[string]any)
		if err != nil {
			p.unreadable = err
		} else if p.args == nil {
			p.unreadable = errors.New("expected an object, and got a value of type " + value.TypeName(v))
		}
		all[i] = p
	}
	return all
}

// listCalls gives proposed calls as `last.calls` has them.
func listCalls(calls []*proposedCall) []any {
	list := make([]any, len(calls))
	for i, p := range calls {
		entry := map[string]any{"tool": p.Name, "args": nil}
		if p.args != nil {
			entry["args"] = p.args
		}
		list[i] = entry
	}
	return list
}

// checkCalls holds a reply's calls to its state's limits.
func checkCalls(q *machine.Question, calls []model.Call) error {
	//plant:lab unoffered_tool return
	switch {
	case len(calls) > 0 && len(q.Tools) == 0:
		return errors.New("the reply proposes calls, and no tool was offered")
	case len(calls) > q.MaxCalls:
		return fmt.Errorf("the reply proposes %d calls, and max_calls is %d", len(calls), q.MaxCalls)
	}
	for _, c := range calls {
		if len(c.Args) > q.MaxArgsBytes {
			return fmt.Errorf("a call's arguments have %d bytes, and max_args_bytes is %d", len(c.Args), q.MaxArgsBytes)
		}
	}
	return nil
}

// next takes the first proposed call that has not been put to the gate.
func (t *thread) next() (*proposedCall, error) {
	if t.taken >= len(t.proposed) {
		return nil, errors.New("no proposed call is left")
	}
	t.taken++
	return t.proposed[t.taken-1], nil
}

// observe gives each proposed call its one observation, in order, and lists their
// results.
func (t *thread) observe() []any {
	results := make([]any, len(t.proposed))
	for i, p := range t.proposed {
		m := model.Message{Role: model.Observer, Call: p.Call, Text: p.told, IsError: true}
		if c := p.admitted; c != nil && c.settled != nil {
			m.Text, m.IsError = observation(c)
			m.Text, m.Files = c.withRaw(m.Text), c.files
			results[i] = c.result
		}
		if m.IsError { // most providers have no flag for that
			m.Text = "Error: " + m.Text
		}
		if c := p.admitted; c != nil && c.correctionNote() != "" {
			m.Text = c.correctionNote() + "\n" + m.Text
		}
		t.add(m)
	}
	t.proposed, t.taken = nil, 0
	return results
}

// observation is all that a model learns of a settled call.
func observation(c *call) (text string, isError bool) {
	switch e := c.settled; {
	case e.Outcome == machine.Succeeded:
		return value.Text(c.result), false
	case e.Status == Succeeded:
		return "the call took effect, but " + e.Error, true
	case e.Status == Unknown:
		return "the call may have taken effect: " + e.Error, true
	default:
		return e.Error, true
	}
}
