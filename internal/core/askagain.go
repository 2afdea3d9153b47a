package core

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// maxQuotedChars bounds what a model is shown of its own unusable reply.
	maxQuotedChars = 4000
	// never is when a model whose failure would recur may be asked again.
	never = math.MaxInt64
)

// fallback is how far a visit has come along its state's models. One attempt asks each in turn,
// until one gives a reply that can be used.
type fallback struct {
	// model is the one to ask, or empty for the first.
	model string
	// notBefore has the time from which each model that has failed may be asked again.
	notBefore map[string]int64
	// correction is as in [model.Request], for the latest reply that was invalid.
	correction []model.Message
}

// Model names the model that the run's state is asking, or would ask next. It is empty if the
// state asks none.
func (r *Run) Model() string {
	if r.visit == nil || r.visit.state.Question == nil {
		return ""
	}
	models := r.models()
	// A fork can have been given another model.
	return models[max(0, slices.Index(models, r.visit.model))]
}

// Correction gives what the state's model is told of its last reply, if that was invalid.
func (r *Run) Correction() []model.Message { return r.visit.correction }

func (r *Run) models() []string { return r.m.ModelsFor(r.visit.state, r.origin.Casting) }

// askAgain decides to ask the next model, or to make another attempt, after a reply whose outcome
// is e's. It reports false if neither is left.
func (s *step) askAgain(reply *model.Reply, e Event) bool {
	models, asked := s.models(), s.Model()
	notBefore := func(name string) int64 {
		if name == asked {
			return s.notAgainBefore(reply)
		}
		return s.visit.notBefore[name]
	}
	firstReady := func(among []string, at int64) string {
		if i := slices.IndexFunc(among, func(name string) bool { return notBefore(name) <= at }); i >= 0 {
			return among[i]
		}
		return ""
	}
	next := firstReady(models[slices.Index(models, asked)+1:], s.now)
	if next == "" || s.cancelling {
		soonest := int64(never)
		for _, name := range models {
			soonest = min(soonest, notBefore(name))
		}
		if soonest != never {
			e.Until = s.retryAt(&s.visit.attempt, soonest-s.now)
		}
		if e.Until == 0 {
			return false
		}
		next = firstReady(models, e.Until)
	}
	e.Kind = EventRetry
	if len(models) > 1 {
		e.Name = next
	}
	if e.Outcome == machine.Invalid && !s.m.Semantics.FirstPrompts() {
		e.Tell = "Your last reply could not be used: " + s.whatWasWrong(reply, e.Error) + ". Reply again, and put that right."
	}
	s.emit(e)
	return true
}

func (r *Run) notAgainBefore(reply *model.Reply) int64 {
	if reply.Permanent {
		return never
	}
	return r.now + min(max(reply.RetryAfterMS, 0), never-r.now)
}

// whatWasWrong says why a reply was invalid, in words that hold none of the run's data and none
// of a provider's. problem is the outcome's error.
func (s *step) whatWasWrong(reply *model.Reply, problem string) string {
	q := s.visit.state.Question
	//exhaustive:ignore Only these and a malformed reply are invalid.
	switch reply.Stop {
	case model.Done:
	case model.CutOff:
		return "it was too long, and was cut off at the limit on tokens"
	case model.Refused:
		return "it was a refusal, or a content filter stopped it"
	default:
		return "it was malformed, as when a call is not well formed or the text is not valid Unicode"
	}
	if _, err := s.checkForm(q, reply); err != nil {
		return problem
	}
	// The error of `require` can quote any value that it read, so it is never told.
	if !slices.ContainsFunc(q.Require.Reads(), func(read expr.Read) bool { return !modelSees(q, read.Path) }) {
		return "it does not meet this condition, in which `last` is your reply: " + q.Require.Brief()
	}
	return "it has the right form, but does not meet a further condition"
}

// modelSees reports whether what `require` reads at path is the model's reply, or is shown to it whole.
func modelSees(q *machine.Question, path expr.Path) bool {
	return path.Within(expr.Path{"last"}) || slices.ContainsFunc(q.See.Reads(), func(shown expr.Read) bool {
		return shown.Copied && path.Within(shown.Path)
	})
}

func (r *Run) applyAskAgain(in *Input, e *Event) {
	v := r.visit
	if e.Kind != EventRetry || in.Reply == nil {
		return
	}
	if v.notBefore == nil {
		v.notBefore = map[string]int64{}
	}
	v.notBefore[r.Model()] = r.notAgainBefore(in.Reply)
	v.model = e.Name
	if e.Tell != "" {
		v.correction = []model.Message{{Role: model.Assistant, Text: quoteReply(in.Reply)}, {Role: model.User, Text: e.Tell}}
	}
}

// quoteReply gives an invalid reply as plain text. Its calls can't go as calls, which would need results.
func quoteReply(reply *model.Reply) string {
	if reply.Stop != model.Done && reply.Stop != model.CutOff {
		return ""
	}
	lines := []string{reply.Text}
	for _, c := range reply.Calls {
		lines = append(lines, "(Proposed, and not run: "+c.Name+" "+c.Args+")")
	}
	return text.Clip(strings.TrimSpace(strings.Join(lines, "\n")), maxQuotedChars)
}

func messageChars(messages []model.Message) (chars int64) {
	for _, m := range messages {
		chars += int64(utf8.RuneCountInString(m.Text))
	}
	return chars
}

// countReply counts a reply for [Run.scriptPosition].
func (r *Run) countReply() {
	state := r.visit.state.Name
	r.replies[state]++
	if name := r.Model(); model.Scripted(name) {
		if r.scriptReplies[name] == nil {
			r.scriptReplies[name] = map[string]int{}
		}
		r.scriptReplies[name][state]++
	}
}

// scriptPosition gives [model.Request.Replies]. A script in a list of models counts only its
// own replies, so that it skips no line when another model fails.
func (r *Run) scriptPosition() map[string]int {
	if name := r.Model(); model.Scripted(name) && len(r.models()) > 1 {
		return maps.Clone(r.scriptReplies[name])
	}
	return maps.Clone(r.replies)
}
