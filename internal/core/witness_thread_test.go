package core_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

type seenThread struct {
	turns []*seenTurn
	// sent is the thread as a model last received it.
	sent []model.Message
}

// seenTurn is a reply that has joined a thread.
type seenTurn struct {
	reply   *model.Reply
	offered []*machine.Tool
	// fates has an entry for each call that has been answered: nil if it was not admitted.
	fates []*seenCall
}

func (w *witness) followThread(in *core.Input, e core.Event) {
	if w.state == nil || w.state.Thread == "" {
		return
	}
	if w.threads[w.state.Thread] == nil {
		w.threads[w.state.Thread] = &seenThread{}
	}
	switch t := w.threads[w.state.Thread]; {
	case e.Kind == core.EventOutcome && w.state.Work == machine.Ask && e.Outcome == machine.Succeeded:
		q := w.state.Question
		w.require(in.Reply.Stop == model.Done && len(in.Reply.Calls) <= q.MaxCalls, "only a whole reply within its limits joins a thread")
		t.turns = append(t.turns, &seenTurn{reply: in.Reply, offered: q.Tools})
	case e.Kind == core.EventSkip || e.Kind == core.EventAdmit:
		turn, c := t.turns[len(t.turns)-1], w.calls[e.ID]
		w.require(len(turn.fates) < len(turn.reply.Calls), "a proposed call goes to the gate once")
		proposed := turn.reply.Calls[len(turn.fates)]
		if turn.fates = append(turn.fates, c); c == nil {
			return
		}
		parsed, _ := value.Parse([]byte(proposed.Args))
		args, _ := parsed.(map[string]any)
		w.require(c.tool.Name == proposed.Name && slices.Contains(turn.offered, c.tool), "%s was offered and proposed", e.ID)
		w.require(len(e.Args) == len(c.tool.Bound), "%s has its bound arguments", e.ID)
		c.args = map[string]any{}
		maps.Copy(c.args, args)
		maps.Copy(c.args, e.Args)
	}
}

// checkThread requires that a request has each reply in turn, and after it one
// observation for each of its calls, in order.
func (w *witness) checkThread(e core.Effect) {
	t, messages := w.threads[e.State.Thread], e.Request.Thread
	if t == nil {
		w.require(len(messages) == 0, "a state with no thread sends none")
		return
	}
	w.require(len(t.sent) == 0 || reflect.DeepEqual(t.sent, messages[:len(t.sent)]), "a thread only grows")
	t.sent = slices.Clone(messages)
	turns, ids := t.turns, map[string]bool{"": true}
	for ; len(messages) > 0; messages = messages[1:] {
		reply := messages[0]
		if reply.Role == model.User {
			continue
		}
		w.require(reply.Role == model.Assistant && len(turns) > 0, "nothing is observed that was not proposed")
		turn := turns[0]
		w.require(len(reply.Calls) == len(turn.reply.Calls) && len(reply.Calls) == len(turn.fates) && len(messages) > len(reply.Calls), "each call is observed")
		for i, call := range reply.Calls {
			told, fate, proposed := messages[1+i], turn.fates[i], turn.reply.Calls[i]
			w.require(call.Name == proposed.Name && call.Args == proposed.Args && !ids[call.ID], "a call stands as proposed, with an id of its own")
			w.require(told.Role == model.Observer && *told.Call == call, "observations are in their calls' order")
			w.require(told.IsError == (fate == nil || fate.outcome != machine.Succeeded), "an observation says whether its call succeeded")
			w.require(told.IsError || told.Text == value.Text(fate.result), "an observation has its own call's result")
			w.require(!strings.Contains(told.Text, secretReason), "a model is told no rule's reason")
			ids[call.ID] = true
		}
		turns, messages = turns[1:], messages[len(reply.Calls):]
	}
	w.require(len(turns) == 0, "a thread has every reply")
}
