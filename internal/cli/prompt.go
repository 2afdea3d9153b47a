package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
)

func (a *app) canPrompt() bool {
	return a.err.terminal && !a.json && !insideTool() && term.IsTerminal(int(os.Stdin.Fd()))
}

// prompt puts each pending approval to the person at the terminal, and reports
// whether any answer counted.
func (a *app) prompt(ctx context.Context, r *runner.Runner, run *runner.Run, who *identity) (answered bool, err error) {
	person := who.person()
	for _, w := range run.View().Waiting {
		if w.Kind != core.ForApproval || !run.Counts(w.ID, &person) {
			continue
		}
		a.err.line("")
		printWaiter(a.err, w)
		kind := a.askDecision(ctx, person.ID)
		if kind == "" {
			continue
		}
		follow(r, a.err)
		_, err := r.Decide(ctx, run.ID(), core.Input{Kind: kind, ID: w.ID, By: &person})
		if _, refused := errors.AsType[*runner.Refused](err); refused || errors.Is(err, core.ErrEnded) {
			a.err.line("pawl: " + err.Error())
		} else if err != nil {
			return false, err
		}
		answered = true
	}
	return answered && ctx.Err() == nil, nil
}

// askDecision gives no kind for later, which is also what Enter, Ctrl-C and the
// end of input mean.
func (a *app) askDecision(ctx context.Context, name string) core.InputKind {
	for ctx.Err() == nil {
		a.err.prompt("Approve as " + name + "? [y]es, [n]o, or Enter for later: ")
		select {
		case <-ctx.Done():
			a.err.line("")
		case line := <-typedLines():
			switch strings.ToLower(strings.TrimSpace(line)) {
			case "y", "yes":
				return core.Approved
			case "n", "no":
				return core.Rejected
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
