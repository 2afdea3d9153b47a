package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
)

// Verdict is what a check of a run's journal found.
type Verdict struct {
	Run       journal.RunID `json:"run"`
	Valid     bool          `json:"valid"`
	Complete  bool          `json:"complete"`
	Rederived bool          `json:"rederived"`
	Records   int64         `json:"records"`
	Erased    *Erasure      `json:"erased,omitzero"`
	Newer     bool          `json:"newer,omitzero" doc:"A newer release wrote it, so this one can't check it."`
	Error     string        `json:"error,omitzero"`
	At        *Place        `json:"at,omitzero"`
}

// Place is the record that an error is about.
type Place struct {
	Run    journal.RunID `json:"run"`
	Record int64         `json:"record"`
	Line   int           `json:"line,omitzero"`
}

// OfVerdict takes the words for the verdict's problem or gap, if that counts as a failure.
func OfVerdict(v evidence.Verdict, err error) Verdict {
	out := Verdict{Run: v.Run, Valid: v.Valid, Complete: v.Complete, Rederived: v.Rederived, Records: v.Records, Erased: ofErasure(v.Erasure)}
	if err != nil {
		at := cmp.Or(v.Problem, v.Gap)
		out.Error, out.At = err.Error(), &Place{at.Run, at.Seq, v.Line}
		out.Newer = at.Newer
	}
	return out
}

// Erasure says when a run was erased, and by whom.
type Erasure struct {
	At time.Time `json:"at"`
	By string    `json:"by"`
}

func ofErasure(e *journal.Erasure) *Erasure {
	if e == nil {
		return nil
	}
	return &Erasure{time.UnixMilli(e.At).UTC(), e.By}
}

// Erasing is what one request to erase did. It does not repeat the subject, as it may be logged.
type Erasing struct {
	Runs []journal.RunID `json:"runs"`
	// Unfinished are those that had not ended.
	Unfinished []journal.RunID `json:"unfinished"`
	Documents  int             `json:"documents"`
	// Scrubbed says that no copy is left in the files.
	Scrubbed bool `json:"scrubbed"`
}

// OfErasing takes the runs as they stood before, newest first.
func OfErasing(runs []journal.Run, documents int, scrubbed bool) Erasing {
	out := Erasing{Documents: documents, Scrubbed: scrubbed}
	for _, run := range slices.Backward(runs) {
		out.Runs = append(out.Runs, run.ID)
		if status := core.Status(run.Status); status == core.Running || status == core.Waiting {
			out.Unfinished = append(out.Unfinished, run.ID)
		}
	}
	return out
}
