package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

func exitCode(status core.Status) int {
	switch status {
	case core.Succeeded:
		return exitOK
	case core.Failed, core.Cancelled:
		return exitFailed
	default:
		return exitWaiting
	}
}

func statusStyle(status core.Status) lipgloss.Style {
	return map[int]lipgloss.Style{exitOK: good, exitFailed: bad, exitWaiting: warn}[exitCode(status)]
}

// headline says in one line how a run stands.
func headline(run *runner.Run) []span {
	v := run.View()
	rest := " in " + v.State
	if v.Cause != "" {
		rest += " (" + string(v.Cause) + ")"
	}
	if v.Cancelling {
		rest += ", and is being cancelled"
	}
	rest += map[core.UndoStage]string{core.Undoing: ", and is undoing its calls", core.Undone: ", with its calls undone"}[v.Undo]
	if origin := run.Origin(); origin != nil && origin.Dry {
		rest += ", not live"
	}
	if origin := run.Origin(); origin != nil && origin.Observe {
		rest += ", with rules that only observe"
	}
	if run.Scripted() {
		rest += ", on a scripted model"
	}
	return []span{{plain, "run "}, {strong, string(run.ID())}, {plain, " "}, {statusStyle(v.Status), string(v.Status)}, {plain, rest}}
}

const (
	mostPathShown    = 40
	mostWaitersShown = 20
	mostResultShown  = 2000
)

// printStatus says how a run stands, and what can be done about it.
func (a *application) printStatus(run *runner.Run) {
	if a.json {
		a.out.json(report.OfRun(run))
		return
	}
	v := run.ViewForPeople()
	a.out.spans(headline(run)...)
	a.out.field("path", text.Path(v.Path, mostPathShown))
	if origin := run.Origin(); origin != nil && origin.Fork != nil {
		a.out.field("fork", "of "+origin.Fork.Run+"; what it copied from that run is as old as that run")
	}
	if parent := run.Origin().Parent; parent != "" {
		a.out.field("parent", parent)
	}
	if v.Result != nil {
		a.out.field("result", text.Clip(string(value.Canonical(v.Result)), mostResultShown))
	}
	if v.Error != "" {
		a.out.field("error", text.Clip(v.Error, mostResultShown))
	}
	if v.Denied != "" {
		a.out.field("denied", text.Clip(v.Denied, mostResultShown))
		if endedOnBatch(run.Machine(), v.Path) {
			a.out.field("note", "one denied call stops all those of an `each` or a `parallel`; `"+a.hint("show", string(run.ID()))+"` says which it was")
		}
	}
	for _, holder := range run.KeyHolders(context.Background()) {
		a.out.field("once", text.Clip(holder, mostResultShown))
	}
	if v.Spent.USD.Valid {
		a.out.field("cost", v.Spent.InWords())
	}
	if v.Observed > 0 {
		a.out.field("noted", text.Count(v.Observed, "objection")+" that only observed, and stopped no call")
	}
	for _, w := range v.Waiting[:min(len(v.Waiting), mostWaitersShown)] {
		a.out.line("")
		printWaiter(a.out, w)
		a.printChoices(string(run.ID()), w)
		if w.Kind == core.ForAgent && w.Tool == "" {
			a.printHowToConnect(run)
		}
	}
	if more := len(v.Waiting) - mostWaitersShown; more > 0 {
		a.out.linef("… and %d more; see `%s`", more, a.hint("show", string(run.ID()), "--json"))
	}
	for _, g := range run.Granted() {
		a.out.line("")
		a.out.spans(span{warn, "Approved, and not yet used"}, span{plain, ": one call of "}, span{strong, g.Tool})
		a.out.field("request", g.ID)
		a.out.value("args", g.Args)
		a.out.field("given", "by "+strings.Join(g.Approvers, ", "))
		if g.Until != 0 {
			a.out.field("until", timeline.Time(g.Until))
		}
	}
	// Resuming does nothing for a run that only listens, unless some time is to run out.
	if listens := run.Offered() != nil && v.Status == core.Waiting && run.Wake(0) == 0; !run.Ended() && !listens {
		next := "resume"
		if _, forGood := run.Blocked(); forGood {
			next = "cancel"
		}
		a.out.line("")
		a.out.line("To go on: " + a.hint(next, string(run.ID())))
	}
}

// printWaiter never shortens a call: a person must see all that they approve.
func printWaiter(c *console, w core.Waiter) {
	switch w.Kind {
	case core.ForApproval:
		c.spans(span{warn, "Approval needed"}, span{plain, " for "}, span{strong, w.Tool}, span{plain, ", from " + w.Reason})
	case core.ForUnknown:
		c.spans(span{warn, "Outcome unknown"}, span{plain, " for "}, span{strong, w.Tool}, span{plain, ": " + w.Reason})
	case core.ForUndo:
		c.spans(span{warn, "Not undone"}, span{plain, ": "}, span{strong, w.Tool}, span{plain, " could not undo " + w.Undoes + ": " + w.Reason})
	case core.ForBlock:
		c.spans(span{warn, "Blocked"}, span{plain, ": " + w.Reason})
	case core.ForLimit:
		c.spans(span{warn, "Waiting"}, span{plain, " for room in the limit "}, span{strong, w.Limit}, span{plain, ", to call " + w.Tool + ": " + w.Reason})
	case core.ForUnpause, core.ForRule:
		c.spans(span{warn, "Held"}, span{plain, " before "}, span{strong, w.Tool}, span{plain, ": " + w.Reason})
	case core.ForSignal:
		c.spans(span{warn, "Waiting"}, span{plain, " for the signal "}, span{strong, w.ID})
	case core.ForTimer:
		if w.Tool != "" {
			c.spans(span{warn, "Waiting"}, span{plain, " to call "}, span{strong, w.Tool}, span{plain, ": " + w.Reason})
		} else {
			c.spans(span{warn, "Waiting"}, span{plain, " for a timer"})
		}
	case core.ForAgent:
		if w.Tool != "" {
			c.spans(span{warn, "Waiting"}, span{plain, " for the agent's report on "}, span{strong, w.Tool})
		} else {
			c.spans(span{warn, "Listening"}, span{plain, " for an outside agent"})
			c.field("offers", cmp.Or(strings.Join(w.Offers, ", "), "no tool"))
		}
	}
	if w.SetAside {
		c.line("  Approving runs nothing: it lets the agent's next identical call through, once.")
	}
	if len(w.Rivals) > 0 {
		c.field("once", "its key is also wanted by the waiting run "+strings.Join(w.Rivals, ", ")+"; the first to take it has the other requests withdrawn")
	}
	if w.Run != "" {
		c.field("child", w.Run)
	}
	if w.Args != nil {
		c.value("args", w.Args)
	}
	if w.AmendedBy != "" {
		c.field("amended", "by "+w.AmendedBy+": "+cmp.Or(strings.Join(core.ChangedArgs(w.AmendedFrom, w.Args), ", "), "back to what was proposed"))
		c.value("was", w.AmendedFrom)
	}
	for _, need := range w.Needs {
		c.field("rule", need.Rule+need.From.Of()+": "+need.Reason)
		if need.See != nil {
			c.value("see", need.See)
		}
	}
	for _, f := range w.Provenance {
		c.field("source", f.String())
	}
	for _, call := range w.Unknown {
		c.field("unknown", call.Tool+" ("+call.ID+") may have taken effect already")
	}
	if w.MoreUnknown > 0 {
		c.field("unknown", "so may "+text.Count(w.MoreUnknown, "earlier call"))
	}
	if w.Kind == core.ForApproval { // An unknown call's reason says who has said what.
		for _, name := range w.Approvers {
			c.field("given", "by "+name)
		}
	}
	if w.Escalates != 0 {
		c.field("then", "it is escalated at "+timeline.Time(w.Escalates))
	}
	if w.Until != 0 {
		c.field("until", timeline.Time(w.Until))
	}
}

// endedOnBatch reports whether the last state of a path that does any work makes several calls.
func endedOnBatch(m *machine.Machine, path []string) bool {
	for _, name := range slices.Backward(path) {
		if s := m.States[name]; s != nil && s.Works() {
			return s.Each != nil || s.Work == machine.Parallel
		}
	}
	return false
}

func (a *application) printChoices(run string, w core.Waiter) {
	switch w.Kind {
	case core.ForApproval:
		if w.Signed {
			a.out.field("digest", w.Digest.String())
		}
		a.out.field("yes", a.hint(withProof(w, "approve", run, w.ID)...))
		if len(w.Amend) > 0 {
			a.out.field("amend", a.hint(withProof(w, "approve", run, w.ID, "--args", "FILE")...)+" (to correct "+strings.Join(w.Amend, ", ")+")")
		}
		a.out.field("no", a.hint(withRoles(w, "reject", run, w.ID)...))
	case core.ForUnknown:
		a.out.line("  Find out whether the call took effect, then say so:")
		a.out.field("it did", a.hint(withProof(w, "resolve", run, w.ID, "--outcome", "succeeded")...))
		// Given again after a retry, this one could have the write repeated.
		a.out.field("if not", a.hint(withProof(w, "resolve", run, w.ID, "--outcome", "failed", "--attempt", strconv.Itoa(w.Attempt))...))
		a.out.line("  If an answer like this always means that nothing happened, say so in the tool's `failed_if`.")
	case core.ForUndo:
		a.out.line("  Have it tried again, or undo the call yourself and say so:")
		a.out.field("again", a.hint("resolve", run, w.ID, "--outcome", "failed", "--attempt", strconv.Itoa(w.Attempt)))
		a.out.field("undone", a.hint("resolve", run, w.ID, "--outcome", "succeeded"))
	case core.ForSignal:
		a.out.field("send", a.hint("signal", cmp.Or(w.Run, run), w.ID, "--payload", "FILE"))
	case core.ForUnpause:
		a.out.field("lift", a.hint("unpause"))
	case core.ForRule:
		a.out.line("  Mend the rule for older runs, as with has(), and start the server again. Or else:")
		a.out.field("drop", a.hint("policy", "clear", "--machine", w.Machine)+", which frees older runs of the newer rules")
		a.out.field("end", a.hint("cancel", run))
	case core.ForAgent:
		if w.Tool != "" {
			a.out.line("  If the agent has gone, find out whether the call took effect, then say so:")
			a.out.field("settle", a.hint("resolve", run, w.ID, "--outcome", "succeeded|failed"))
		}
	case core.ForLimit:
		if w.Until == 0 {
			a.out.line("  The limit has no window, so time brings no room. A higher max helps this run only if the limit is not its own.")
			a.out.field("end", a.hint("cancel", run))
		}
	case core.ForTimer, core.ForBlock:
	}
}

// withProof adds to a command the flags by which a person shows that they may decide on w.
func withProof(w core.Waiter, command ...string) []string {
	if w.Signed {
		return append(command, "--key", "FILE")
	}
	return withRoles(w, command...)
}

func withRoles(w core.Waiter, command ...string) []string {
	for _, need := range w.Needs {
		if need.Role != "" {
			command = append(command, "--role", need.Role)
		}
	}
	return command
}

// printHowToConnect says how an agent can reach a run that listens.
func (a *application) printHowToConnect(run *runner.Run) {
	id := string(run.ID())
	if run.Origin().Session != nil {
		a.out.field("by hook", "it is a coding agent's session, and `"+a.hint("cancel", id)+"` refuses all further calls")
		return
	}
	if slices.ContainsFunc(run.Offered(), func(t *machine.Tool) bool { return t.Kind != machine.ExternalTool }) {
		a.out.field("by MCP", a.hint("gateway", "MACHINE", "--id", id))
	}
	a.out.field("by HTTP", a.hint("serve", "MACHINE")+", then propose calls to the run "+id)
	if signals := slices.Sorted(maps.Keys(run.Machine().Signals)); len(signals) > 0 {
		a.out.field("signal", a.hint("signal", id, "NAME", "--payload", "FILE")+", with one of "+strings.Join(signals, ", "))
	}
}
