package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

var canaries = regexp.MustCompile(plan.Canary + `[\w./-]*`)

// ResultCanary gives the marked text in a call's result. It names the run and whoever proposed
// the call, so that it is noticed in any other thread. A fork goes on with its source's threads.
func (c *Checker) ResultCanary(id, by string) string {
	r := c.runs[id]
	return plan.Canary + cmp.Or(r.source, r).id + "/" + by
}

// Replied records which thread a reply belongs to. Each reply's text is unique.
func (c *Checker) Replied(id, thread, text string) { c.runs[id].replies[text] = thread }

// Asked checks a request as it reaches a model, and gives the step that asks.
func (c *Checker) Asked(id string, q *model.Request, timeout time.Duration) *plan.Step {
	r := c.runs[id]
	if r == nil || r.ownAsks >= r.asks {
		c.Failf(Gated, "a model was asked for %s, and the store holds no such request", id)
		return nil
	}
	r.ownAsks++
	c.Reached["model request"]++
	c.chargeModel(r, int(q.MaxTokens), timeout)
	// A paused process may send its request after later ones, so it is known by its count of replies.
	replies := 0
	for _, n := range q.Replies {
		replies += n
	}
	if spent := r.tokens[min(replies, len(r.tokens)-1)]; spent+int(q.MaxTokens) > r.machine.Budget.Tokens {
		c.Failf(Bounded, "%s had spent %d of its %d tokens, and allowed a reply %d", id, spent, r.machine.Budget.Tokens, q.MaxTokens)
	}

	step := r.machine.Step(q.State)
	if q.Instructions != step.Instructions() {
		c.Failf(Confined, "%s of %s was given the instructions %q", q.State, id, q.Instructions)
	}
	if step.Thread == "" && (string(q.See) != r.wantSee(step) || q.Thread != nil) || step.Thread != "" && q.See != nil {
		c.Failf(Confined, "%s of %s saw %s and %d messages, and lists %s", q.State, id, q.See, len(q.Thread), r.wantSee(step))
	}
	for _, t := range q.Tools {
		if !slices.Contains(step.Tools, t.Name) || strings.Contains(t.Description+string(t.Args), plan.Canary) {
			c.Failf(Confined, "%s of %s was shown the tool %s as %s", q.State, id, t.Name, t.Args)
		}
	}
	for _, m := range q.Thread {
		if !c.inThread(r, step.Thread, &m) {
			c.Failf(Confined, "the thread %s of %s holds the %s message %q", step.Thread, id, m.Role, m.Text)
		}
	}
	return step
}

func (r *run) wantSee(step *plan.Step) string {
	text := "{"
	for _, name := range step.See {
		text += `"` + name + `":"` + plan.Canary + name + `",`
	}
	return text + `"key":"` + r.input.Key + `"}`
}

func (c *Checker) inThread(r *run, thread string, m *model.Message) bool {
	switch m.Role {
	case model.User:
		return slices.ContainsFunc(r.machine.Steps, func(s plan.Step) bool { return s.Thread == thread && r.wantSee(&s) == m.Text })
	case model.Assistant:
		return r.replies[m.Text] == thread && !slices.ContainsFunc(m.Calls, func(c model.Call) bool { return strings.Contains(c.Args, plan.Canary) })
	default:
		c.Reached["thread observation"]++
		return !slices.ContainsFunc(canaries.FindAllString(m.Text, -1), func(found string) bool { return found != c.ResultCanary(r.id, thread) })
	}
}
