package diff

import (
	"flag"
	"testing"

	"github.com/pawl/pawl/internal/testing/edits"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var (
	editCount = flag.Int("edits", 300, "how many edits to generate")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
)

// newWrite looks for a run in which the new version makes a write that the old one does not,
// or makes one in another order. It gives nil if it finds none.
func newWrite(e edits.Edit) (was, is *edits.Trace) {
	const worlds = 24
	for seed := range worlds {
		is = (&edits.World{Seed: seed}).Run(e.Is.Machine, "r")
		if len(is.Writes) == 0 {
			continue
		}
		was = (&edits.World{Seed: seed}).Run(e.Was.Machine, "r")
		if !is.Within(was) && !is.Within((&edits.World{Seed: seed, Like: is}).Run(e.Was.Machine, "r")) {
			return was, is
		}
	}
	return nil, nil
}

// For the figures in the manual: go test -run NoMore -v -edits 10000
func TestWhatPermitsNoMoreMakesNoNewWrite(t *testing.T) {
	var made, noMore, shown int
	for seed := *firstSeed; made < testenv.Rounds(*editCount); seed++ {
		e, ok := edits.New(seed)
		if !ok {
			continue
		}
		made++
		report := Machines(e.Was.Machine, e.Is.Machine)
		was, is := newWrite(e)
		switch {
		case !report.PermitsMore && is != nil:
			t.Errorf("seed %d: changing %s is said to permit no more:\n%s\n%s\nIt becomes:\n%s\nThe writes were %v\nand are %v",
				seed, e.Changed, lines(report), e.Was.Source, e.Is.Source, was.Writes, is.Writes)
		case !report.PermitsMore:
			noMore++
		case is != nil:
			shown++
		}
	}
	t.Logf("of %d edits, %d permit no more, %d may permit more and made a new write, and %d may permit more and made none", made, noMore, shown, made-noMore-shown)
	if noMore < made/5 || shown < made/20 {
		t.Error("the edits leave too little to check")
	}
}
