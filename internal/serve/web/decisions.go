package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// decision is a person's word on a call or a run, which counted.
type decision struct {
	Kind core.InputKind
	// Call is the request or the call that it named. For a correction, it is the request that this made.
	Call, Named   string
	By, Did, Note string
	Outcome       machine.Outcome
	At            time.Time
}

var did = map[core.InputKind]string{core.InputApprove: "approved", core.InputReject: "rejected", core.InputCancel: "cancelled the run", core.InputResolve: "said that it "}

// decisions reads a run, and lists those in it.
func (v *visit) decisions(id journal.RunID) (run *runner.Run, all []decision, err error) {
	run, err = v.service.Load(v.r.Context(), v.who, id, func(_ *runner.Run, entry *core.Entry) {
		in := &entry.Input
		if did[in.Kind] == "" || in.By == nil || slices.Contains(entry.Kinds(), string(core.EventRefusal)) {
			return
		}
		d := decision{in.Kind, in.ID, in.ID, in.By.ID, did[in.Kind] + string(in.Outcome), in.Note, in.Outcome, time.UnixMilli(in.At)}
		for _, e := range entry.Events {
			//exhaustive:ignore No other kind matters here.
			switch e.Kind {
			case core.EventAmend:
				d.Did = "corrected and approved"
			case core.EventVote:
				d.Call, d.By = e.Request, cmp.Or(e.Name, d.By)
			}
		}
		all = append(all, d)
	})
	return run, all, err
}

// explainLate is for a decision that did not count. If the same person has made it already, as by
// a second click, that is no error. If others have settled the matter, it says who, how and when.
func (v *visit) explainLate(in *core.Input, refused error) error {
	run, all, err := v.decisions(v.runID())
	if err != nil {
		return refused
	}
	waits := slices.ContainsFunc(run.View().Waiting, func(w core.Waiter) bool { return w.ID == in.ID })
	var said []string
	for _, d := range all {
		if d.Named != in.ID && d.Call != in.ID && (d.Kind != core.InputCancel || len(said) > 0) {
			continue
		} else if d.Kind == in.Kind && d.Outcome == in.Outcome && strings.EqualFold(d.By, v.who.ID) && (in.Value == nil || !waits) {
			return nil
		}
		words := fmt.Sprintf("%s %s at %s", d.By, d.Did, d.At.UTC().Format("15:04:05 UTC on 2 Jan"))
		if d.Note != "" {
			words += ` ("` + text.Clip(d.Note, lineChars) + `")`
		}
		said = append(said, words)
	}
	if waits || len(said) == 0 {
		return refused
	}
	return &refusal{status: http.StatusConflict, title: "It was decided already", detail: "it was decided already: " + strings.Join(said, ", and ")}
}
