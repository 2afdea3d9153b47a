package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// ask sends the state's request, unless one is out or must wait. The request is
// built here and nowhere else: instructions, `see` or a thread, tools, and the
// output schema.
func (s *step) ask(v *visit) {
	if v.asking || v.attempt.due > s.now {
		return
	}
	if s.Input.Pause {
		s.pause()
		return
	}
	if limit := s.limitOnAsking(); limit != "" {
		s.finish(s.overBudget(limit))
		return
	}
	q, e := v.state.Question, Event{Kind: EventAsk}
	request := &model.Request{
		Instructions: q.Instructions,
		Output:       q.OutputJSON,
		Tools:        s.Offer(q.Tools),
		MaxTokens:    min(q.MaxOutputTokens, s.budget.Tokens-s.spent.Tokens, s.affordableTokens()),
		Threaded:     v.state.Thread != "",
		State:        v.state.Name,
		Replies:      s.scriptPosition(),
		Effort:       q.Effort,
		Temperature:  q.Temperature,
	}
	if err := s.attach(v, &e); err != nil {
		s.finish(Event{Outcome: machine.Invalid, Error: "attach: " + err.Error()})
		return
	}
	size, err := s.fillRequest(v, &e, request)
	if err != nil {
		s.finish(Event{Outcome: machine.Invalid, Error: "see: " + s.explain(err)})
		return
	} else if size > q.MaxInputChars {
		problem := fmt.Sprintf("the request has %d characters, and max_input_chars is %d", size, q.MaxInputChars)
		s.finish(Event{Outcome: machine.OverBudget, Error: problem})
		return
	}
	if request.MaxTokens < q.MaxOutputTokens {
		e.MaxTokens = request.MaxTokens
	}
	if v.correction != nil && size+messageChars(v.correction) <= q.MaxInputChars {
		e.Corrects, request.Correction = true, v.correction
	}
	effect := Effect{State: v.state, Request: request, Model: s.Model(), Price: s.Price()}
	effect.Timeout, e.TimeoutMS = s.timeout(s.visit.state)
	s.emit(e)
	request.Files = v.files
	if request.Threaded {
		request.See, request.Thread = nil, slices.Clip(s.thread(v.state.Thread).messages)
	}
	s.Effects = append(s.Effects, effect)
}

// fillRequest puts what the state sees in its event and its request, and counts the
// characters that the model would receive.
func (s *step) fillRequest(v *visit, e *Event, request *model.Request) (size int64, err error) {
	see := v.see
	if !v.begun {
		//plant:sim data-leaked-past-see after $1 = $3("data")
		if see, err = v.state.Question.See.Eval(s.vars); err != nil {
			return 0, err
		}
		e.Value = see
	}
	if v.state.Question.See != nil {
		request.See = value.Canonical(see)
	}
	if request.Threaded {
		t := s.thread(v.state.Thread)
		s.skipAll(t)
		if v.begun {
			request.See = nil
		} else if request.See != nil && s.alreadyTold(t, v.state, request.See) {
			request.See, e.Value, e.Last = nil, nil, true
		}
		size = t.chars
	}
	for _, t := range request.Tools {
		size += int64(utf8.RuneCountInString(t.Name+t.Description) + utf8.RuneCount(t.Args))
	}
	size += int64(utf8.RuneCountInString(request.Instructions) + utf8.RuneCount(request.See))
	if request.Threaded && !s.semantics.FirstPrompts() {
		e.Cuts, size = s.thread(v.state.Thread).planCuts(v.state.Question, size)
	}
	return size, nil
}

func (s *step) takeReply(reply *model.Reply) {
	e := s.judgeReply(reply)
	switch {
	case e.Outcome == machine.TimedOut && s.visit.attempt.clipped:
		s.finish(s.overBudget(limitTime))
	case e.Outcome == machine.Succeeded || !s.askAgain(reply, e):
		s.finish(e)
	}
}

func (s *step) judgeReply(reply *model.Reply) Event {
	bad := func(outcome machine.Outcome, what string) Event {
		return Event{Outcome: outcome, Error: joined(what, reply.Error)}
	}
	switch reply.Stop {
	case model.Done:
	case model.Failed:
		return Event{Outcome: machine.Failed, Error: cmp.Or(reply.Error, "the request failed")}
	case model.TimedOut:
		return Event{Outcome: machine.TimedOut, Error: fmt.Sprintf("the model did not answer within %s", s.visit.state.Timeout)}
	case model.CutOff:
		return bad(machine.Invalid, "the reply was truncated")
	case model.Refused:
		return bad(machine.Invalid, "the model refused")
	default:
		return bad(machine.Invalid, "the reply is malformed")
	}
	if err := s.checkReply(s.visit.state.Question, reply); err != nil {
		return Event{Outcome: machine.Invalid, Error: s.explain(err)}
	}
	return Event{Outcome: machine.Succeeded}
}

// checkForm gives a reply's value if it is of the form that the model was asked for. An error
// quotes nothing but the reply and the state's limits and schema.
func (s *step) checkForm(q *machine.Question, reply *model.Reply) (any, error) {
	if err := checkCalls(q, reply.Calls); err != nil {
		return nil, err
	}
	result, err := readReply(s.m.Semantics, q, reply)
	if err != nil {
		return nil, err
	}
	if err := q.Output.Check(result); err != nil && len(reply.Calls) == 0 {
		return nil, fmt.Errorf("the reply does not fit its schema: %w", err)
	}
	return result, nil
}

func (s *step) checkReply(q *machine.Question, reply *model.Reply) error {
	result, err := s.checkForm(q, reply)
	if err != nil || q.Require == nil {
		return err
	}
	last := s.lastValue(machine.Succeeded, result, "")
	last["calls"] = listCalls(readCalls(s.m.Semantics, reply.Calls))
	holds, err := q.Require.Test(s.with(map[string]any{"last": last}))
	if err == nil && !holds {
		err = fmt.Errorf("the reply does not meet: %s", q.Require.Brief())
	}
	return err
}

// readReply gives a reply's value. Nothing is repaired or searched for.
func readReply(version semantics.Version, q *machine.Question, reply *model.Reply) (any, error) {
	trimmed := strings.TrimSpace(reply.Text)
	switch {
	case trimmed == "" && len(reply.Calls) == 0:
		return nil, errors.New("the reply is empty")
	case q.Output == nil:
		return reply.Text, nil
	case len(reply.Calls) > 0:
		return nil, nil
	}
	result, err := version.ParseJSON([]byte(unfenced(trimmed)))
	if err != nil {
		return nil, fmt.Errorf("the reply is not one JSON value: %w", err)
	}
	return result, nil
}

// unfenced takes off a Markdown fence that is around the whole text.
func unfenced(reply string) string {
	const fence, language = "```", "json"
	inner, opens := strings.CutPrefix(reply, fence)
	inner, closes := strings.CutSuffix(inner, fence)
	if !opens || !closes {
		return reply
	}
	if len(inner) >= len(language) && strings.EqualFold(inner[:len(language)], language) {
		return inner[len(language):]
	}
	return inner
}

func joined(what, detail string) string {
	if detail == "" {
		return what
	}
	return what + ": " + detail
}
