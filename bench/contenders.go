package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl/pawl/bench/internal/trial"
)

const (
	pawlAsk        = "pawl, scripted `ask`"
	pawlFunc       = "pawl, gated `func`"
	floorAppend    = "floor: append and fsync"
	floorOverwrite = "floor: overwrite and fdatasync"
	dbosSQLite     = "DBOS on SQLite"
	dbosPostgres   = "DBOS on PostgreSQL"
	langGraph      = "LangGraph on SQLite"
)

var contenderNames = []string{pawlAsk, pawlFunc, dbosSQLite, dbosPostgres, langGraph, floorAppend, floorOverwrite}

type contender struct {
	name string
	// settings are those to try, by how many runs go at once. With none, it sits that row out.
	settings map[int][]string
	// run makes a trial in an empty folder, checks it, and gives the time that it is charged.
	run func(ctx context.Context, dir string, spec trial.Spec) (time.Duration, error)
}

// findContenders builds and starts them, and notes those that are missing.
func (b *bench) findContenders(ctx context.Context) error {
	log.Print("building the contenders")
	if err := b.build(ctx, ".", "./cmd/funcs", "./cmd/floor", "./cmd/dbos"); err != nil {
		return err
	}
	asItComes := map[int][]string{1: {""}, crowd: {""}}
	b.contenders = []contender{
		{floorAppend, map[int][]string{1: {"append"}}, b.peer("", b.program("floor"))},
		{floorOverwrite, map[int][]string{1: {"overwrite"}}, b.peer("", b.program("floor"))},
		{pawlAsk, asItComes, func(ctx context.Context, dir string, spec trial.Spec) (time.Duration, error) {
			return b.runBatch(ctx, dir, batch{runs: spec.Runs, steps: stepsPerRun, atOnce: spec.AtOnce})
		}},
		{dbosSQLite, map[int][]string{1: {"pool=1", "pool=4"}, crowd: {"pool=1", "pool=2", "pool=4", "pool=8"}}, b.peer("", b.program("dbos"))},
		{pawlFunc, asItComes, func(ctx context.Context, dir string, spec trial.Spec) (time.Duration, error) {
			spec.Target = filepath.Join(b.source, "machines", "func.yaml")
			_, took, err := contend(ctx, dir, spec, b.program("funcs"))
			if err != nil {
				return 0, err
			}
			return took, b.checkStore(ctx, dir, spec.Runs, stepsPerRun, "succeeded")
		}},
	}

	// DBOS keeps one connection to PostgreSQL for notifications.
	if socket, err := b.startPostgres(ctx); err != nil {
		b.miss(dbosPostgres, err)
	} else {
		pools := map[int][]string{1: {"pool=4"}, crowd: {"pool=8", "pool=20", "pool=40", "pool=68"}}
		b.contenders = append(b.contenders, contender{dbosPostgres, pools, b.peer(socket, b.program("dbos"))})
	}
	if python, err := b.findPython(ctx); err != nil {
		b.miss(langGraph, fmt.Errorf("%w; docs/explanations/speed.md says how to install LangGraph", err))
	} else {
		channels := []string{"channel=list", "channel=delta"}
		run := b.peer("", python, filepath.Join(b.source, "python", "contender.py"))
		b.contenders = append(b.contenders, contender{langGraph, map[int][]string{1: channels, crowd: channels}, run})
	}
	return nil
}

func (b *bench) findPython(ctx context.Context) (string, error) {
	python, err := exec.LookPath(b.python)
	if err != nil {
		return "", fmt.Errorf("there is no program %s", b.python)
	} else if python, err = filepath.Abs(python); err != nil {
		return "", err
	} else if command(ctx, b.work, python, "-c", "import langgraph.checkpoint.sqlite").Run() != nil {
		return "", fmt.Errorf("%s can't import the SQLite saver", b.python)
	}
	return python, nil
}

// peer runs a contender that is charged only for its runs: not for starting, making
// its store, or closing.
func (b *bench) peer(target string, argv ...string) func(context.Context, string, trial.Spec) (time.Duration, error) {
	return func(ctx context.Context, dir string, spec trial.Spec) (time.Duration, error) {
		spec.Target = target
		report, _, err := contend(ctx, dir, spec, argv...)
		if report.Version != "" && !slices.Contains(b.versions, report.Version) {
			b.versions = append(b.versions, report.Version)
		}
		return time.Duration(report.Seconds * float64(time.Second)), err
	}
}

// contend gives a program's report, and the time of its whole process.
func contend(ctx context.Context, dir string, spec trial.Spec, argv ...string) (report trial.Report, took time.Duration, err error) {
	arg, err := json.Marshal(spec)
	if err != nil {
		return report, 0, err
	}
	out, took, err := timed(ctx, dir, 0, append(slices.Clip(argv), string(arg))...)
	if err != nil {
		return report, 0, err
	} else if err := json.Unmarshal(out, &report); err != nil {
		return report, 0, err
	} else if want := spec.Runs * len(spec.Replies); report.Steps != want {
		return report, 0, fmt.Errorf("it made %d steps, not %d", report.Steps, want)
	}
	return report, took, nil
}
