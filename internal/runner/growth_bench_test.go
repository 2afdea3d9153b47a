package runner_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

const conversation = `
pawl: 1
name: talk
budget: {tool_calls: 20000, time: 10h}
tools: {pay: {external: true}}
rules: {r: {tools: [pay], require: %q}}
start: serve
states: {serve: {listen: [pay]}}
`

// BenchmarkConversation sets one conversation of 10,000 calls against a hundred of 100, call by call in turn.
func BenchmarkConversation(b *testing.B) {
	for name, rule := range map[string]string{
		"exists":   "!calls.exists(c, c.tool == 'pay' && c.args.order == args.order)",
		"sum":      "sum(calls.filter(c, c.tool == 'pay' && c.status == 'succeeded').map(c, c.args.cents)) + args.cents <= 1000000",
		"mentions": "!mentionsId(fields(calls.map(c, c.result), 'receipt'), args.order)",
	} {
		b.Run(name, func(b *testing.B) {
			m := must.Value(machine.Load("talk.yaml", fmt.Appendf(nil, conversation, rule), nil))
			r := must.Value(app.Open(b.Context(), app.Config{Store: filepath.Join(b.TempDir(), "pawl.db")}))
			defer r.Store.Close()
			var took [2]time.Duration
			for b.Loop() {
				var runs [2]*runner.Run
				for n := range 10_000 {
					for i, length := range []int{10_000, 100} {
						began := time.Now()
						if n%length == 0 {
							runs[i] = must.Value(r.Start(b.Context(), m, runner.Options{}))
						}
						answer := must.Value(runs[i].Propose(b.Context(), runner.Proposal{Key: fmt.Sprint(n), Tool: "pay", Args: fmt.Sprintf(`{"order": "order-%d", "cents": 5}`, n)}))
						if answer.Stage != core.StagePerform {
							b.Fatalf("call %d: %+v", n, answer)
						}
						result := tool.Result{End: tool.Answered, Value: map[string]any{"receipt": fmt.Sprintf("Paid order-%d, with thanks", n)}}
						must.NoError(b, runs[i].RecordReport(b.Context(), answer.Call, result, nil))
						took[i] += time.Since(began)
					}
				}
			}
			b.ReportMetric(float64(took[0])/float64(took[1]), "long/short")
		})
	}
}
