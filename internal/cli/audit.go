package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/trial/audit"
	"github.com/pawl/pawl/internal/trial/transcript"
)

func (a *application) auditCommand() *cobra.Command {
	var input string
	o := audit.Options{Now: time.Now(), Principal: core.Person{Via: core.Asserted}}
	cmd := a.command("audit MACHINE TRANSCRIPTS", "Say what the gate would have decided on the calls in recorded transcripts", func(_ context.Context, args []string) error {
		if input == "-" && args[1] == "-" {
			return usagef("the input and the transcripts can't both come from standard input")
		}
		m, err := a.loadMachine(args[0])
		if err == nil && input != "" {
			o.Input, err = loadValue(input, m.Input)
		}
		if err != nil {
			return err
		}
		auditor, err := audit.New(m, o)
		if err != nil {
			return usagef("%s: %w", args[0], err)
		}
		a.printWarnings(m)
		return a.audit(m, auditor, args[1])
	})
	cmd.Long = cmd.Short + ".\n\nTRANSCRIPTS is a file of JSON Lines or one JSON array, perhaps gzipped, a folder of them, or - for\n" +
		"standard input. It may hold the messages or request logs of OpenAI or Anthropic, the histories of the\n" +
		"OpenAI Agents SDK, Pydantic AI or LangChain, LangSmith runs, OpenTelemetry GenAI spans, or the\n" +
		"sessions of Claude Code or Codex. No tool or model runs."
	cmd.Flags().StringVar(&input, "input", "", "the machine's input, for lines with none of their own: a JSON or YAML `file` (default {})")
	cmd.Flags().Func("now", "the `time` that rules read as now, such as 2030-01-31T09:00:00Z (default the present)", func(s string) (err error) {
		if o.Now, err = time.Parse(time.RFC3339, s); err != nil {
			return errors.New("write a time with its zone, such as 2030-01-31T09:00:00Z")
		}
		return nil
	})
	cmd.Flags().StringVar(&o.Principal.ID, "as", "audit", "the `name` that rules read as principal.id")
	cmd.Flags().StringSliceVar(&o.Principal.Roles, "role", nil, "a `role` of that principal; may be repeated")
	return cmd
}

// openTranscripts opens a file, a folder or standard input.
func (a *application) openTranscripts(name string) (*transcript.Reader, error) {
	if name == "-" {
		return transcript.NewReader(os.Stdin)
	}
	lines, skipped, err := transcript.Open(name)
	if len(skipped) > 0 {
		a.err.linef("%s: passed over %s not named .json, .jsonl or .ndjson, such as %s", name, text.Count(len(skipped), "file"), skipped[0])
	}
	return lines, err
}

func (a *application) audit(m *machine.Machine, auditor *audit.Auditor, name string) error {
	lines, err := a.openTranscripts(name)
	if err != nil {
		return unreadable(name, err)
	}
	defer lines.Close()
	summary := audit.NewSummary()
	line, err := lines.Next()
	for ; err == nil && a.out.failure == nil; line, err = lines.Next() {
		report := auditor.Audit(line)
		summary.Add(report)
		if report.Error != "" {
			a.err.linef("%s:%d: %s", cmp.Or(report.File, name), report.Line, text.Clip(report.Error, 1000))
		}
		if a.json {
			a.out.json(report)
		}
	}
	if !a.json {
		a.printAudit(m, summary)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("the rest of %s can't be read: %w", name, err)
	case summary.Bad > 0:
		return fmt.Errorf("%d of %s could not be audited", summary.Bad, text.Count(summary.Bad+summary.Transcripts, "line"))
	case summary.Transcripts == 0 && a.out.failure == nil:
		return fmt.Errorf("%s holds no transcript", name)
	}
	return nil
}

func (a *application) printAudit(m *machine.Machine, s *audit.Summary) {
	allowed, denied, asked := s.Calls[audit.Allow], s.Calls[audit.Deny], s.Calls[audit.Approve]
	a.out.linef("%s in %s: %d allowed, %d denied, %d for a person to approve",
		text.Count(allowed+denied+asked, "call"), text.Count(s.Transcripts, "transcript"), allowed, denied, asked)
	if s.Transcripts == 0 {
		return
	}
	a.out.linef("%s would have interrupted %s", m.Name, text.Count(s.Stopped, "transcript"))
	var erred []*audit.Group
	for _, g := range s.Groups() {
		if g.Erred && g.Decision != audit.Observe {
			erred = append(erred, g)
		} else {
			a.printGroup(g)
		}
	}
	blame := "That is mostly a mistake in the rule:"
	if g := &s.Undecoded; g.Calls > 0 {
		blame = "That may be for a result that stayed text, or a mistake in the rule:"
		a.out.line("")
		a.out.spans(span{warn, fmt.Sprintf("%s in %s looked like JSON, but could not be read exactly, and stayed text:",
			text.Count(g.Calls, "result"), text.Count(g.Transcripts, "transcript"))})
		a.printExamples(g)
	}
	if erred != nil {
		a.out.line("")
		a.out.spans(span{warn, "These rules could not be evaluated, and so denied. " + blame})
	}
	for _, g := range erred {
		a.printGroup(g)
	}
	a.out.line("")
	if silent := s.Silent(m); silent != nil {
		a.out.line("never objected: " + strings.Join(silent, ", "))
	}
	for _, e := range s.Endings() {
		a.out.line(describeEnded(e))
	}
	for _, note := range []struct {
		n          int
		noun, rest string
	}{
		{s.Unanswered, "call", "had no result, which counts as unknown for a write and as failed for a read"},
		{s.Repeated, "call", "came again on later lines of a request log, and did not count again"},
		{s.Orphans, "result", "answered no call, and went unused"},
		{s.Unperformed, "effect", "of the machine's own states failed, since an audit asks no model and runs no tool"},
		{s.Unheard, "call", "came while the run waited in a state that does not listen, and stayed out of its history"},
	} {
		if note.n > 0 {
			a.out.spans(span{warn, "note "}, span{plain, text.Count(note.n, note.noun) + " " + note.rest})
		}
	}
}

func (a *application) printGroup(g *audit.Group) {
	style, name := bad, g.Rule
	if g.Decision != audit.Deny {
		style = warn
	}
	if name == "" {
		name = "(" + g.Check + ")"
	}
	a.out.line("")
	a.out.spans(span{style, fmt.Sprintf("%-8s", g.Decision)}, span{strong, name},
		span{plain, fmt.Sprintf(": %s in %s", text.Count(g.Calls, "call"), text.Count(g.Transcripts, "transcript"))})
	a.printExamples(g)
}

func (a *application) printExamples(g *audit.Group) {
	for i, e := range g.Examples {
		a.out.linef("  %s, call %d: %s %s", describeLine(e.File, e.Line), e.Index, e.Tool, e.Args)
		if i == len(g.Examples)-1 || e.Reason != g.Examples[i+1].Reason {
			a.out.spans(span{faint, "    " + e.Reason})
		}
	}
}

func describeLine(file string, line int) string {
	if file == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func describeEnded(e *audit.Ended) string {
	how := string(e.Status)
	if e.Status == core.Waiting {
		how = "still waited"
	}
	s := fmt.Sprintf("%s %s in %s", text.Count(e.Runs, "run"), how, e.State)
	if e.Status != core.Failed {
		return s
	}
	s += ", first on " + describeLine(e.File, e.Line)
	if e.Cause != "" {
		s += fmt.Sprintf(": %s: %s", e.Cause, e.Problem)
	}
	return s
}
