package core

import (
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A rule that holds as `calls` stands must also hold for every mixture of success and
// failure among the calls whose outcome is unknown. Where that can't be worked out, the rule
// is not met: it denies, or asks people.
//
// Nobody can settle an unwatched call, so that would stop its agent for good. Where those
// are all that is unknown, a rule must hold if they all succeeded, and if they all failed.

// How the reason ends when a rule is unmet only because of such calls.
const (
	unmetInMixture = "; that may not hold, since the outcome of an earlier call is unknown"
	unmetInData    = "; it reads data that leaves out an earlier call, which may have taken effect"
)

// doubtAbout gives the words to add to the reason of a rule that holds as things stand, and
// might not if all outcomes were known. It gives "" if the rule holds regardless.
func (s *step) doubtAbout(rule *machine.Rule, vars expr.Vars) (string, error) {
	//plant:sim unknown-call-taken-for-nothing true
	if !s.hadUnknown {
		return "", nil
	}
	stale := func(c *call) bool { return c.mayHaveWritten() && c.state.Changes(rule.Require) }
	if slices.ContainsFunc(s.carried, stale) || slices.ContainsFunc(s.missed, stale) {
		return unmetInData, nil
	}
	var holds bool
	var err error
	if s.hadUnwatched && len(s.carried) == 0 {
		holds, err = holdsAtExtremes(rule, vars)
	} else {
		holds, err = holdsForMixtures(rule, vars, Unknown)
	}
	switch {
	case errors.Is(err, expr.ErrUnknownResult), errors.Is(err, expr.ErrTooManyOpen):
		return "; " + err.Error(), nil
	case err != nil, holds:
		return "", err
	}
	return unmetInMixture, nil
}

// holdsForMixtures reports whether a rule that holds now does so however the calls with
// these statuses turn out.
func holdsForMixtures(rule *machine.Rule, vars expr.Vars, statuses ...Status) (bool, error) {
	open := openIn(rule, vars, statuses...)
	if len(open) == 0 {
		return true, nil
	}
	return rule.Require.TestMixtures(vars, open)
}

// holdsAtExtremes reports whether a rule that holds now does so if every unknown call
// succeeded with no result, and if every one failed.
func holdsAtExtremes(rule *machine.Rule, vars expr.Vars) (bool, error) {
	open := openIn(rule, vars, Unknown)
	if len(open) == 0 {
		return true, nil
	}
	for _, status := range []Status{Succeeded, Failed} {
		if holds, err := rule.Require.TestAssuming(vars, open, string(status)); !holds {
			return false, err
		}
	}
	return true, nil
}

// openIn gives the indexes of the calls with these statuses, if a rule reads `calls`.
func openIn(rule *machine.Rule, vars expr.Vars, statuses ...Status) (open []int) {
	if !readsCalls(rule) {
		return nil
	}
	history, _ := vars("calls").([]any)
	for i, entry := range history {
		if status, _ := entry.(map[string]any)["status"].(string); slices.Contains(statuses, Status(status)) {
			open = append(open, i)
		}
	}
	return open
}
