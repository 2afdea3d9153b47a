package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
)

func (a *application) canPrompt() bool {
	return a.err.terminal && !a.json && !insideTool() && term.IsTerminal(int(os.Stdin.Fd()))
}

// promptForApprovals puts each pending approval to the person at the terminal, once, and
// drives the run on for as long as they answer. It gives the run as it last stood.
func (a *application) promptForApprovals(ctx context.Context, r *runner.Runner, run *runner.Run, person core.Person) (*runner.Run, error) {
	asked := map[string]bool{}
	for {
		answered := false
		for _, w := range run.View().Waiting {
			if ctx.Err() != nil || asked[w.ID] || w.Kind != core.ForApproval || !run.Counts(w.ID, &person) {
				continue
			}
			asked[w.ID] = true
			a.err.line("")
			printWaiter(a.err, w)
			kind := a.askDecision(ctx, person.ID)
			if kind == "" {
				continue
			}
			printSteps(r, a.err)
			decided, err := r.Decide(ctx, run.ID(), core.Input{Kind: kind, ID: w.ID, By: &person})
			if _, refused := errors.AsType[*runner.Refused](err); refused || errors.Is(err, core.ErrEnded) {
				a.err.line("pawl: " + err.Error())
			} else if err != nil {
				return run, err
			}
			run, answered = decided, true
		}
		if !answered || ctx.Err() != nil {
			return run, nil
		}
		printSteps(r, a.err)
		resumed, err := r.Resume(ctx, run.ID())
		run = cmp.Or(resumed, run)
		if err != nil {
			return run, err
		}
	}
}

// askDecision gives no kind for later, which is also what Enter, Ctrl-C and the
// end of input mean.
func (a *application) askDecision(ctx context.Context, name string) core.InputKind {
	for ctx.Err() == nil {
		a.err.prompt("Approve as " + name + "? [y]es, [n]o, or Enter for later: ")
		select {
		case <-ctx.Done():
			a.err.line("")
		case line := <-typedLines():
			switch strings.ToLower(strings.TrimSpace(line)) {
			case "y", "yes":
				return core.InputApprove
			case "n", "no":
				return core.InputReject
			case "", "l", "later":
				return ""
			}
		}
	}
	return ""
}

// typedLines reads the terminal for as long as the process lasts, since a read
// can't be cancelled.
var typedLines = sync.OnceValue(func() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
})
