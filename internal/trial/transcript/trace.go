package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

// weaver makes one conversation of a trace, in which each request repeats those before it,
// and a call may be recorded both by the model that made it and by the tool that ran.
type weaver struct {
	turns []Turn
	// known has what is woven in, under what tells it apart. A text's entries are nil.
	known map[event][]*Call
	// unrun are the calls that no tool's record has claimed.
	unrun []*Call
	// unread says that a request so far had text which is left out.
	unread bool
}

type event struct {
	speaker        Speaker
	text, id, tool string
}

func eventOf(c *Call) event { return event{id: c.id, tool: c.Tool} }

// weave takes a trace's pieces in the order in which they began.
func weave(pieces []piece) (*Transcript, error) {
	// A model's record may have its request only as one prompt, in which the user's words can't be told apart.
	hasRequest := func(summary bool) bool {
		return slices.ContainsFunc(pieces, func(p piece) bool { return p.summary == summary && p.input != nil })
	}
	if hasRequest(true) && !hasRequest(false) {
		pieces = slices.DeleteFunc(pieces, func(p piece) bool { return !p.summary && p.output != nil })
	}
	hasModel := slices.ContainsFunc(pieces, func(p piece) bool { return !p.summary && p.output != nil })
	hasTool := slices.ContainsFunc(pieces, func(p piece) bool { return p.tool != nil })
	blind := slices.ContainsFunc(pieces, func(p piece) bool { return p.blind })
	w := weaver{known: map[event][]*Call{}}
	for _, p := range pieces {
		var err error
		switch {
		case p.tool != nil:
			err = w.addRun(p.tool)
		case !p.summary:
			err = cmp.Or(w.add(p.input, false), w.add(p.output, true))
		case !hasModel: // An agent's own record stands in for its model's.
			err = w.add(slices.Concat(p.input, p.output), false)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(w.turns) == 0 || blind && !hasTool {
		return nil, errNoContent
	}
	// A trace with messages may repeat the one before it in its conversation.
	return &Transcript{Turns: w.turns, logged: hasModel || !hasTool, replied: true}, nil
}

// add weaves in all of some messages if they are fresh, and otherwise what is not there yet.
func (w *weaver) add(messages []message, fresh bool) error {
	t, err := build(messages, nil)
	if err != nil {
		return err
	}
	seen := map[event]int{}
	// known gives the entry that an event repeats, or else enters c.
	known := func(e event, c *Call) (*Call, bool) {
		seen[e]++
		if n := seen[e]; !fresh && n <= len(w.known[e]) {
			return w.known[e][n-1], true
		}
		w.known[e] = append(w.known[e], c)
		return nil, false
	}
	for _, turn := range t.Turns {
		if _, repeated := known(event{speaker: turn.Speaker, text: turn.Text}, nil); repeated {
			turn.Text = ""
		}
		turn.Calls = slices.DeleteFunc(turn.Calls, func(c *Call) bool {
			first, repeated := known(eventOf(c), c)
			c.AfterUnread = c.AfterUnread || w.unread
			if repeated {
				first.Result = mergeResults(first.Result, c.Result)
			} else if c.Result == nil || !fresh {
				w.unrun = append(w.unrun, c)
			}
			return repeated
		})
		if last := len(w.turns) - 1; fresh && last >= 0 && turn.Text == "" && turn.Message > 0 && w.turns[last].Speaker == Assistant {
			w.turns[last].Calls = append(w.turns[last].Calls, turn.Calls...) // One answer's calls were made together.
		} else if turn.Text != "" || len(turn.Calls) > 0 {
			turn.Message = len(w.turns)
			w.turns = append(w.turns, turn)
		}
	}
	w.unread = w.unread || t.unread
	return nil
}

// mergeResults trusts the first on whether the call failed, and fills in its text.
func mergeResults(first, later *Result) *Result {
	if first != nil && later != nil && first.Text == "" {
		first.Text = later.Text
	}
	return cmp.Or(first, later)
}

// addRun gives a tool's result to the call that asked for it, or else adds that call.
func (w *weaver) addRun(run *toolRun) error {
	id, args := textOf(run.id), canonical(textOf(run.args))
	// The best has no result yet, and then the same arguments.
	i, best := -1, 0
	for at, c := range w.unrun {
		if c.Tool != run.name || id != "" && c.id != "" && c.id != id {
			continue
		}
		fit := 0
		if c.Result == nil {
			fit += 2
		}
		if id != "" && c.id == id || canonical(c.Args) == args {
			fit++
		}
		if fit > best {
			i, best = at, fit
		}
	}
	c := &Call{id: id, Tool: run.name, Args: textOf(run.args)}
	switch {
	case i >= 0:
		c = w.unrun[i]
		w.unrun = slices.Delete(w.unrun, i, i+1)
	case run.args == nil:
		return errNoContent
	default:
		w.known[eventOf(c)] = append(w.known[eventOf(c)], c)
		w.turns = append(w.turns, Turn{Message: len(w.turns), Speaker: Assistant, Calls: []*Call{c}})
	}
	if run.result != nil || run.failed != nil {
		c.Result = mergeResults(resultOf(run.result, run.failed), c.Result)
	}
	return nil
}

// startOf reads a number, or a time as nanoseconds. What has none keeps its place in the file.
func startOf(v jsontext.Value) (int64, error) {
	s := strings.Replace(textOf(v), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, s); err == nil {
			return t.UnixNano(), nil
		}
	}
	whole, _, _ := strings.Cut(cmp.Or(s, "0"), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("its start, %q, is neither a number nor a time such as 2030-01-31T09:00:00Z, so its place in the trace is not known", text.Clip(textOf(v), 40))
	}
	return n, nil
}
