package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// playAgent proposes a call as an outside agent, and prints how it stands. If it is let
// perform the call, it reports the result, given one. With $CALL_KEY, it asks again after
// the same call.
func playAgent(ts *testscript.TestScript, args []string) {
	ctx := context.Background()
	opened, err := store.Open(ctx, storePath(ts))
	ts.Check(err)
	defer opened.Close()
	r := &runner.Runner{Store: opened, Host: &runner.Host{LookupEnv: os.LookupEnv}}
	run, err := r.Load(ctx, journal.RunID(args[0]), nil)
	ts.Check(err)
	answer, err := run.Propose(ctx, runner.Proposal{Key: cmp.Or(ts.Getenv("CALL_KEY"), rand.Text()), Tool: args[1], Args: args[2]})
	ts.Check(err)
	if answer.Stage == core.StagePerform && len(args) > 3 {
		ts.Check(run.RecordReport(ctx, answer.Call, tool.Result{End: tool.Answered, Value: args[3]}, nil))
	}
	_, err = fmt.Fprintln(ts.Stdout(), answer.Stage, answer.Outcome)
	ts.Check(err)
}
