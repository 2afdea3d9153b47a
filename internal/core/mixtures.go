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
	switch holds, err := holdsForMixtures(rule, vars, Unknown); {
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
	if !readsCalls(rule) {
		return true, nil
	}
	var open []int
	history, _ := vars("calls").([]any)
	for i, entry := range history {
		if status, _ := entry.(map[string]any)["status"].(string); slices.Contains(statuses, Status(status)) {
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return true, nil
	}
	return rule.Require.TestMixtures(vars, open)
}
