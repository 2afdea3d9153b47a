package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/bench/internal/trial"
)

const (
	storeFile   = "pawl.db"
	exitWaiting = 3
)

// makeReplies gives random words, the same each time. They compress less than prose.
func makeReplies(count int) []string {
	const letters = "abcdefghijklmnopqrstuvwxyz     "
	random, replies := rand.New(rand.NewPCG(1, 2)), make([]string, count)
	for i := range replies {
		reply := bytes.Repeat([]byte("."), trial.ReplyBytes)
		reply[0] = 'A'
		for j := 1; j < len(reply)-1; j++ {
			reply[j] = letters[random.IntN(len(letters))]
		}
		replies[i] = string(reply)
	}
	return replies
}

func (b *bench) pawl(ctx context.Context, dir string, args ...string) ([]byte, time.Duration, error) {
	return timed(ctx, dir, 0, append([]string{b.program("pawl")}, args...)...)
}

// batch is one `pawl run --inputs` of machines/ask.yaml.
type batch struct {
	runs, steps, atOnce int
	scriptLines         int      // if there are to be more than steps
	stored              int      // how many runs the store has already
	wait                bool     // each run stops for a signal after its last step
	under               []string // a program that starts pawl
}

// runBatch gives the time of the whole process, once every run is seen to have made all its steps.
func (b *bench) runBatch(ctx context.Context, dir string, w batch) (time.Duration, error) {
	var script []byte
	for _, reply := range b.replies[:max(w.steps, w.scriptLines)] {
		script = fmt.Appendf(script, "{\"text\": %q}\n", reply)
	}
	scriptFile := filepath.Join(dir, "script.jsonl")
	inputs := bytes.Repeat(fmt.Appendf(nil, "{\"steps\": %d, \"wait\": %t}\n", w.steps, w.wait), w.runs)
	err := errors.Join(os.WriteFile(scriptFile, script, 0o644), os.WriteFile(filepath.Join(dir, "inputs.jsonl"), inputs, 0o644))
	if err != nil {
		return 0, err
	}
	code, status := 0, "succeeded"
	if w.wait {
		code, status = exitWaiting, "waiting"
	}
	out, took, err := timed(ctx, dir, code, slices.Concat(w.under, []string{
		b.program("pawl"), "run", filepath.Join(b.source, "machines", "ask.yaml"), "--model", "script:" + scriptFile,
		"--inputs", "inputs.jsonl", "--concurrency", strconv.Itoa(w.atOnce), "--json",
	})...)
	if err != nil {
		return 0, err
	} else if err := checkRuns(out, w.runs, w.steps, status); err != nil {
		return 0, err
	}
	return took, b.checkStore(ctx, dir, w.stored+w.runs, w.steps, status)
}

// checkRuns checks what `run` or `resume` printed.
func checkRuns(out []byte, runs, steps int, status string) error {
	seen := 0
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); seen++ {
		var run struct {
			Run, Status string
			Result      int
			Spent       struct {
				ModelCalls int `json:"model_calls"`
			}
		}
		if err := decoder.Decode(&run); err != nil {
			return fmt.Errorf("reading pawl's output: %w", err)
		}
		if run.Status != status || run.Spent.ModelCalls != steps || status == "succeeded" && run.Result != steps*trial.ReplyBytes {
			return fmt.Errorf("run %s is %s with %d replies of %d bytes in all; it should be %s with %d",
				run.Run, run.Status, run.Spent.ModelCalls, run.Result, status, steps)
		}
	}
	if seen != runs {
		return fmt.Errorf("pawl reported %d runs, not %d", seen, runs)
	}
	return nil
}

// checkStore has other processes count the stored runs, and replay the newest.
func (b *bench) checkStore(ctx context.Context, dir string, runs, steps int, status string) error {
	ids, err := b.storedRuns(ctx, dir, status)
	if err != nil {
		return err
	} else if len(ids) != runs {
		return fmt.Errorf("the store has %d %s runs, not %d", len(ids), status, runs)
	}
	out, _, err := b.pawl(ctx, dir, "replay", ids[0], "--json")
	if err == nil {
		_, err = checkRecords(out, steps)
	}
	return err
}

// storedRuns gives the ids of the runs with a status, newest first.
func (b *bench) storedRuns(ctx context.Context, dir, status string) (ids []string, err error) {
	out, _, err := b.pawl(ctx, dir, "runs", "--status", status, "--json")
	if err != nil {
		return nil, err
	}
	var runs []struct{ Run string }
	err = json.Unmarshal(out, &runs)
	for _, run := range runs {
		ids = append(ids, run.Run)
	}
	return ids, err
}

// checkRecords checks what `replay` or `verify` printed, and gives its count of records.
func checkRecords(out []byte, steps int) (int, error) {
	var verdict struct {
		Valid, Rederived bool
		Records          int
	}
	if err := json.Unmarshal(out, &verdict); err != nil {
		return 0, err
	} else if !verdict.Valid || !verdict.Rederived || verdict.Records <= steps {
		return 0, fmt.Errorf("a run of %d steps needs a valid record for its start and for each step: %s", steps, out)
	}
	return verdict.Records, nil
}
