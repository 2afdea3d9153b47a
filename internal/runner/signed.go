package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
)

// DigestToSign gives what a person signs to approve, correct or settle w as in says.
func (run *Run) DigestToSign(w core.Waiter, in *core.Input) value.Digest {
	if in.Kind == core.InputResolve {
		return core.ResolutionDigest(cmp.Or(w.Run, string(run.ID())), w.ID, w.Attempt, in.Outcome, in.Value)
	}
	if in.Value != nil {
		return core.AmendmentDigest(w.Digest, in.Value)
	}
	return w.Digest
}

// SignedByStarter reports whether a signature names a key that the run or an open descendant
// pins under the name of the run's starter.
func (run *Run) SignedByStarter(signature string) bool {
	key, starter := approver.NamedKey(signature), run.Origin().Principal.ID
	isStarters := func(a machine.Approver) bool { return a.Key == key && strings.EqualFold(a.Name, starter) }
	return run.find(func(run *Run) bool { return slices.ContainsFunc(run.Approvers(), isStarters) }) != nil
}

// withSigningAdvice tells a person whose decision lacked a good signature how to make one.
// The recorded reason can't say it, since replay must derive that word for word.
func (run *Run) withSigningAdvice(refusal error, in *core.Input) error {
	for _, w := range run.View().Waiting {
		if w.ID != in.ID || !w.Signed || w.Kind != waitKinds[in.Kind] || in.Kind == core.InputReject {
			continue
		}
		if advice := approver.Advice(run.DigestToSign(w, in), in.Signature); advice != "" {
			return &Refused{refusal.Error() + "; " + advice}
		}
	}
	return refusal
}
