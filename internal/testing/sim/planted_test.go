package sim_test

import (
	"flag"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/plant"
	"github.com/pawl/pawl/internal/testing/sim/check"
)

var planted = flag.Bool("planted", false, "plant each bug in the product, and check that it is caught")

// bugs gives the promise that each planted bug must break. A comment in the product,
// "//plant:sim NAME MUTATION", says where the bug goes; package plant lists the mutations.
var bugs = map[string]check.Promise{
	"effect-before-its-commit":     check.Gated,
	"gate-skipped-at-dispatch":     check.Gated,
	"once-key-not-stored":          check.Gated,
	"unoffered-tool-accepted":      check.Gated,
	"bound-argument-overridden":    check.Gated,
	"approval-reused-by-retry":     check.Approved,
	"approval-given-ahead-reused":  check.Approved,
	"one-person-counted-twice":     check.Approved,
	"approver-role-ignored":        check.Approved,
	"expired-approval-honoured":    check.Approved,
	"data-leaked-past-see":         check.Confined,
	"rule-reason-told-to-model":    check.Confined,
	"threads-mixed-up":             check.Confined,
	"unknown-write-repeated":       check.Recovered,
	"timeout-taken-for-failure":    check.Recovered,
	"stale-lease-honoured":         check.Recovered,
	"stale-resolve-honoured":       check.Recovered,
	"budget-reset-on-resume":       check.Bounded,
	"child-spending-not-charged":   check.Bounded,
	"decision-on-unrecorded-input": check.Rederived,
	"erring-rule-allows":           check.ErrorsDeny,
	"timer-never-wakes-run":        check.Finishes,
	"child-end-lost-in-crash":      check.Finishes,
	"child-news-lost-in-crash":     check.Finishes,
}

func TestPlantedBugsAreCaught(t *testing.T) {
	names := slices.Sorted(maps.Keys(bugs))
	sources := plant.Find(t, "sim", names)
	if !*planted {
		t.Skip("every directive is in place; to compile the product again with the bugs, give -planted")
	}
	binary := sources.Build(t)
	if out, err := binary.Run("", "TestBatch"); err != nil {
		t.Fatalf("with no bug switched on: %v\n%s", err, out)
	}
	found, shrunk := regexp.MustCompile(`(?m)^seed \d+: .*`), regexp.MustCompile(`With \d+ faults?, it breaks .*`)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			out, _ := binary.Run(name, "TestBatch", "-faults", "200000")
			promise, first, last := bugs[name].String(), found.FindString(out), shrunk.FindString(out)
			if !strings.Contains(first, promise) || !strings.Contains(last, promise) {
				t.Fatalf("it should break %s, and gave:\n%s", promise, out)
			}
			t.Logf("%s, shrunk to %d lines\n%s", strings.Split(first, ":")[0], strings.Count(out, "\n"), last)
		})
	}
}
