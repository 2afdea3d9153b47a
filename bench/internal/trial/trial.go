// Package trial is what the harness and its contenders agree on. A contender is a
// program that takes a [Spec] as its one argument, does that work in the current
// folder, and prints a [Report]. Both are JSON.
package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
)

// ReplyBytes is the length of every reply.
const ReplyBytes = 200

// Spec is the work of one trial.
type Spec struct {
	Runs   int `json:"runs"`
	AtOnce int `json:"at_once"`
	// Replies has one for each step of a run.
	Replies []string `json:"replies"`
	// Setting is the contender's own, such as "pool=4".
	Setting string `json:"setting"`
	// Target is a machine's file for pawl, and the folder of PostgreSQL's socket for DBOS.
	Target string `json:"target"`
}

// Report is what a contender did.
type Report struct {
	// Seconds runs from the start of the first run to the end of the last.
	Seconds float64 `json:"seconds"`
	// Steps is counted afterwards, from what was stored or done.
	Steps   int    `json:"steps"`
	Version string `json:"version"`
}

// Main is a contender's main function.
func Main(contend func(context.Context, Spec) (Report, error)) {
	log.SetFlags(0)
	debug.SetGCPercent(400) // its memory is not measured, so let it trade some for speed
	var spec Spec
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &spec) != nil {
		log.Fatal("this program is started by the harness: go run -C bench .")
	}
	report, err := contend(context.Background(), spec)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(report)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Time makes the runs, and gives the seconds that they took. Each returns how many
// bytes its list of replies came to, which must be all of them.
func (s Spec) Time(run func() (int, error)) (float64, error) {
	var workers errgroup.Group
	start := time.Now()
	for worker := range s.AtOnce {
		workers.Go(func() error {
			for i := worker; i < s.Runs; i += s.AtOnce {
				if got, err := run(); err != nil {
					return err
				} else if want := len(s.Replies) * ReplyBytes; got != want {
					return fmt.Errorf("a run gathered %d bytes of replies, not %d", got, want)
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	return time.Since(start).Seconds(), err
}
