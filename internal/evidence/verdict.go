package evidence

import (
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Verdict is what a check found. One that is not Valid is neither Complete nor Rederived.
type Verdict struct {
	Run journal.RunID
	// Valid says that nothing was found wrong, Complete that every run is closed
	// by a signature, and Rederived that every decision came out the same again.
	Valid, Complete, Rederived bool
	// Origin is how the run was started, unless it is erased.
	Origin *core.Origin
	// Erasure is the run's, if it has one. There are then no decisions to derive.
	Erasure *journal.Erasure
	// Signers made the signatures that hold. Pinned says that the evidence is
	// complete, and signed by none but the keys that were asked for.
	Signers []journal.PublicKey
	Pinned  bool
	// Runs and Records count what was found good, descendants included. Head is
	// the hash of the run's own last good record.
	Runs, Records int64
	Head          value.Digest

	// Problem names the first bad record, and is nil when Valid. Gap names the
	// first record that is still to come, when Valid and not Complete.
	Problem, Gap *journal.BrokenError
	// Line is where a file shows the Problem or the Gap, counted from 1.
	Line int
}

// verdict holds a [Verdict] while the check goes on.
type verdict struct {
	Verdict
	keys []journal.PublicKey
	// line is the number of the current line, and gapLine is that of the line where the Gap was found.
	line, gapLine int
}

func (v *verdict) noteGap(run journal.RunID, seq int64, reason string) {
	if v.Gap == nil {
		v.Gap, v.gapLine = &journal.BrokenError{Run: run, Seq: seq, Reason: reason}, v.line
	}
}

// acceptSigner adds a key to the Signers. It returns false if keys are pinned and this is not one of them.
func (v *verdict) acceptSigner(key journal.PublicKey) bool {
	if len(v.keys) > 0 && !slices.Contains(v.keys, key) {
		return false
	}
	if !slices.Contains(v.Signers, key) {
		v.Signers = append(v.Signers, key)
	}
	return true
}

// conclude turns the error with which the check ended, or nil, into the final verdict.
func (v *verdict) conclude(err error) (Verdict, error) {
	if broken, ok := errors.AsType[*journal.BrokenError](err); ok {
		v.Problem, v.Gap, v.Line = broken, nil, v.line
	} else if err != nil {
		return Verdict{}, err
	} else {
		v.Valid, v.Complete, v.Rederived, v.Line = true, v.Gap == nil, v.Erasure == nil, v.gapLine
		v.Pinned = v.Complete && len(v.keys) > 0
	}
	return v.Verdict, nil
}
