package backtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
)

// bounds are the limits on one attempt, which are applied outside the core. A changed
// limit is a difference only if the recorded answer exceeds the new one, or was stopped by
// the old one.

type bounds struct {
	time time.Duration
	// size is in tokens for a model, and in bytes for a tool.
	size int64
}

type attempt struct {
	began   int64
	was, is bounds
}

func boundsOf(e core.Effect) bounds {
	if e.Request != nil {
		return bounds{e.Timeout, e.Request.MaxTokens}
	}
	return bounds{e.Timeout, int64(e.Tool.MaxOutputBytes)}
}

// noteReportDeadlines notes how long each side gives an outside agent to report. It is
// needed because the core accepts a late report, if no other input has told it the time
// meanwhile.
func (w *comparison) noteReportDeadlines(was, is *core.Decision) {
	for _, e := range is.Events {
		i := slices.IndexFunc(was.Events, func(old core.Event) bool { return old.Kind == core.EventDispatch && old.ID == e.ID })
		if e.Kind == core.EventDispatch && e.Until != 0 && i >= 0 {
			at := was.Input.At
			within := func(until int64) bounds { return bounds{time: time.Duration(until-at) * time.Millisecond} }
			w.inFlight[e.ID] = attempt{at, within(was.Events[i].Until), within(e.Until)}
		}
	}
}

// outOfBounds says, for each side, why a recorded answer can't stand for the new one.
func (w *comparison) outOfBounds(in *core.Input) (was, is string) {
	a, flying := w.inFlight[in.ID]
	var size int64
	var timedOut, cut bool
	unit := "tokens"
	switch {
	case flying && in.Kind == core.InputReply:
		size, timedOut, cut = in.Reply.Usage.Output, in.Reply.Stop == model.TimedOut, in.Reply.Stop == model.CutOff
	case flying && (in.Kind == core.InputResult || in.Kind == core.InputReport):
		unit, timedOut, cut = "bytes", in.Result.End == tool.TimedOut, in.Result.Unfit != ""
		if a.is.size < a.was.size && in.Result.Value != nil {
			size = int64(len(value.Text(in.Result.Value)))
		}
	default:
		return "", ""
	}
	delete(w.inFlight, in.ID)
	took := time.Duration(in.At-a.began) * time.Millisecond
	switch {
	case timedOut && a.is.time > a.was.time:
		return fmt.Sprintf("give up after %s", a.was.time), fmt.Sprintf("wait up to %s", a.is.time)
	case !timedOut && a.is.time < a.was.time && took > a.is.time:
		return fmt.Sprintf("take an answer after %s", took), fmt.Sprintf("give up after %s", a.is.time)
	case cut && a.is.size > a.was.size:
		return fmt.Sprintf("allow %d %s, and get no usable answer", a.was.size, unit), fmt.Sprintf("allow %d %s", a.is.size, unit)
	case !cut && a.is.size < a.was.size && size > a.is.size:
		return fmt.Sprintf("take an answer of %d %s", size, unit), fmt.Sprintf("cut it off at %d", a.is.size)
	}
	return "", ""
}
