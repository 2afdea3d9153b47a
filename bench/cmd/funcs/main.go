// Funcs makes runs of gated func calls through pawl's public Go API.
package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/bench/internal/trial"
)

type args struct {
	Step int `json:"step"`
}

func main() { trial.Main(contend) }

func contend(ctx context.Context, spec trial.Spec) (report trial.Report, err error) {
	var calls atomic.Int64
	reply := pawl.NewFunc("reply", pawl.Write, func(_ context.Context, _ pawl.Call, a args) (string, error) {
		calls.Add(1)
		return spec.Replies[a.Step-1], nil
	})
	rt, err := pawl.Open(ctx, pawl.Config{Funcs: []pawl.Func{reply}})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	m, err := rt.Load(spec.Target)
	if err != nil {
		return report, err
	}
	report.Seconds, err = spec.Time(func() (int, error) {
		run, err := rt.Run(ctx, m, pawl.Options{Input: map[string]int{"steps": len(spec.Replies)}})
		if err != nil {
			return 0, err
		} else if run.Status != pawl.Succeeded {
			return 0, fmt.Errorf("run %s is %s: %s", run.ID, run.Status, run.Error)
		}
		return strconv.Atoi(string(run.Result))
	})
	report.Steps = int(calls.Load())
	return report, err
}
