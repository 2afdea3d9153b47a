package core

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
)

// The parts of a budget, as a machine names them.
const (
	limitSteps       = "steps"
	limitModelCalls  = "model_calls"
	limitToolCalls   = "tool_calls"
	limitTokens      = "tokens"
	limitUSD         = "usd"
	limitTime        = "time"
	limitDelegations = "delegations"
	limitHandoffs    = "handoffs"
	limitDepth       = "depth"
)

// maxBackoff is where doubling stops, unless the state starts above it.
const maxBackoff = time.Minute

func (r *Run) overspent(limit string) string {
	var size any = *budgetPart(&r.budget, limit)
	switch limit {
	case limitTime:
		size = millis(r.budget.TimeMS)
	case limitUSD:
		size = r.budget.USD
	}
	return fmt.Sprintf("the run's budget does not allow more (%s: %v)", limit, size)
}

// overBudget is the outcome of work that a limit stops.
func (r *Run) overBudget(limit string) Event {
	return Event{Outcome: machine.OverBudget, Limit: limit, Error: r.overspent(limit)}
}

func (r *Run) timeLeft() int64 { return r.budget.TimeMS - r.spent.TimeMS }

// limitOnCalls names the limit, if any, that keeps n more calls from being made.
func (r *Run) limitOnCalls(n int) string {
	switch {
	case r.spent.ToolCalls+int64(n) > r.budget.ToolCalls:
		return limitToolCalls
	case r.spent.Tokens > r.budget.Tokens:
		return limitTokens
	case r.budget.USD.Valid && r.spent.USD.Amount > r.budget.USD.Amount:
		return limitUSD
	case r.timeLeft() <= 0:
		return limitTime
	}
	return ""
}

func (r *Run) limitOnAsking() string {
	switch {
	case r.spent.ModelCalls >= r.budget.ModelCalls:
		return limitModelCalls
	case r.spent.Tokens >= r.budget.Tokens:
		return limitTokens
	case r.affordableTokens() == 0:
		return limitUSD
	case r.timeLeft() <= 0:
		return limitTime
	}
	return ""
}

// timeout bounds an attempt of a state's. clippedMS is set if the run's time is the bound.
func (r *Run) timeout(state *machine.State) (timeout time.Duration, clippedMS int64) {
	if timeout = state.Timeout; millis(r.timeLeft()) < timeout {
		return millis(r.timeLeft()), r.timeLeft()
	}
	return timeout, 0
}

// retryAt says when to try again after one more failure, or zero for never.
func (r *Run) retryAt(try *attempts, retryAfterMS int64) int64 {
	state := r.visit.state
	if try.failures+1 >= state.Attempts || r.cancelling {
		return 0
	}
	wait := state.Backoff
	for range try.failures {
		wait = min(2*wait, max(state.Backoff, maxBackoff))
	}
	waitMS := max(wait.Milliseconds(), retryAfterMS)
	if waitMS >= r.timeLeft() {
		return 0
	}
	return r.now + waitMS
}

// after gives the deadline d from now. Zero stands for none, in both.
func (r *Run) after(d time.Duration) int64 {
	if d == 0 {
		return 0
	}
	return r.now + d.Milliseconds()
}

func passed(deadline, at int64) bool { return deadline != 0 && at >= deadline }

// sooner gives the earlier of two deadlines.
func sooner(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
