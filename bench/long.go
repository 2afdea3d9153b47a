package main

import "context"

const (
	shortRate  = "rate of the shorter runs"
	longRate   = "rate of the long run"
	verifyRate = "rate of verify"
	signalTime = "signal"
	resumeTime = "resume"

	shortRuns = 10
)

// long sets one long run against shorter ones with as many steps in all, and the same
// script, so that starting costs both the same.
func (b *bench) long(context.Context) ([]probe, error) {
	short := func(ctx context.Context, dir string) error {
		took, err := b.runBatch(ctx, dir, batch{runs: shortRuns, steps: b.longSteps / shortRuns, atOnce: 1, scriptLines: b.longSteps})
		b.add(shortRate, float64(b.longSteps)/took.Seconds())
		return err
	}
	return []probe{b.inFresh(short), b.inFresh(b.longRun)}, nil
}

// longRun makes a run that waits after its last step, resumes it, and verifies its evidence.
func (b *bench) longRun(ctx context.Context, dir string) error {
	took, err := b.runBatch(ctx, dir, batch{runs: 1, steps: b.longSteps, atOnce: 1, wait: true})
	if err != nil {
		return err
	}
	b.add(longRate, float64(b.longSteps)/took.Seconds())
	ids, err := b.storedRuns(ctx, dir, "waiting")
	if err != nil {
		return err
	}

	if _, took, err = b.pawl(ctx, dir, "signal", ids[0], "go"); err != nil {
		return err
	}
	b.addTime(signalTime, took)
	out, took, err := b.pawl(ctx, dir, "resume", ids[0], "--json")
	if err != nil {
		return err
	} else if err := checkRuns(out, 1, b.longSteps, "succeeded"); err != nil {
		return err
	}
	b.addTime(resumeTime, took)

	if _, _, err := b.pawl(ctx, dir, "export", ids[0], "-o", "evidence.jsonl"); err != nil {
		return err
	}
	if out, took, err = b.pawl(ctx, dir, "verify", "evidence.jsonl", "--key", storeFile+".key.pub", "--json"); err != nil {
		return err
	}
	records, err := checkRecords(out, b.longSteps)
	b.add(verifyRate, float64(records)/took.Seconds())
	return err
}
