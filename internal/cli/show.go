package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// These are how many characters of one value a timeline gives, unless asked for all.
const (
	shownChars = 1000
	liveChars  = 160
)

func (a *application) showCommand() *cobra.Command {
	var full bool
	cmd := a.command("show RUN", "Show a run's timeline, and how it stands", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			var each func(*runner.Run, *core.Entry)
			if !a.json {
				each = a.timelinePrinter(full)
			}
			run, err := r.Load(ctx, id, each)
			if errors.Is(err, journal.ErrErased) {
				return a.showErased(ctx, r.Store, id)
			} else if err != nil {
				return err
			}
			if !a.json {
				a.out.line("")
			}
			a.printStatus(run)
			return nil
		})
	})
	cmd.Flags().BoolVar(&full, "full", false, fmt.Sprintf("give whole values, not their first %d characters", shownChars))
	return cmd
}

// timelinePrinter gives a function that prints the entries of one run, from its first.
func (a *application) timelinePrinter(full bool) func(*runner.Run, *core.Entry) {
	teller, day := &timeline.Teller{Clip: shownChars, Explain: true}, ""
	if full {
		teller.Clip = 0
	}
	return func(run *runner.Run, entry *core.Entry) {
		at := time.UnixMilli(entry.Input.At)
		if today := at.Format("2006-01-02 MST"); today != day {
			day = today
			a.out.spans(span{faint, day})
		}
		stamp := fmt.Sprintf("%3d %s  ", run.Records()-1, at.Format("15:04:05.000"))
		lines := teller.Tell(run.Run, entry)
		if len(lines) == 0 { // A missing number would look like a lost record.
			lines = []timeline.Line{{Actor: "pawl", Text: fmt.Sprintf("made no move (%s)", entry.Input.Kind)}}
		}
		a.out.timeline(stamp, strings.Repeat(" ", len(stamp)), lines)
	}
}

var tones = map[timeline.Tone]lipgloss.Style{timeline.Plain: plain, timeline.Good: good, timeline.Warn: warn, timeline.Bad: bad}

// timeline writes one record's lines, with margin before the first and rest before
// the others.
func (c *console) timeline(margin, rest string, lines []timeline.Line) {
	for _, line := range lines {
		if line.Tone == timeline.Heading {
			c.spans(span{faint, margin}, span{strong, "→ " + line.Actor}, span{faint, " (" + line.Text + ")"})
		} else {
			c.spans(span{faint, fmt.Sprintf("%s  %-7s ", margin, line.Actor)}, span{tones[line.Tone], line.Text})
		}
		margin = rest
	}
}

// printSteps makes r print each step of one run as it happens, with those of its
// descendants indented.
func printSteps(r *runner.Runner, c *console) {
	type follower struct {
		timeline.Teller
		margin string
	}
	var mu sync.Mutex
	followers := map[string]*follower{}
	tell := func(show bool) func(*runner.Run, *core.Entry) {
		return func(run *runner.Run, entry *core.Entry) {
			mu.Lock()
			defer mu.Unlock()
			origin := run.Origin()
			f := followers[origin.Run]
			if f == nil {
				f = &follower{Teller: timeline.Teller{Clip: liveChars}}
				if parent := followers[origin.Parent]; parent != nil {
					f.margin = parent.margin + "  " + run.Machine().Name + " │ "
				}
				followers[origin.Run] = f
			}
			if lines := f.Tell(run.Run, entry); show {
				c.timeline(f.margin, f.margin, lines)
			}
		}
	}
	r.Past, r.Watch = tell(false), tell(true)
}
