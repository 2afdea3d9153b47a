package sim_test

import (
	"cmp"
	"flag"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/plant"
	"github.com/pawl/pawl/internal/testing/sim/check"
)

var planted = flag.Bool("planted", false, "plant each bug in the product, and check that it is caught")

// bugs gives the promise that each planted bug must break. A comment in the product,
// "//plant:sim NAME MUTATION", says where the bug goes; package plant lists the mutations.
var bugs = map[string]check.Promise{
	"effect-before-its-commit":         check.Gated,
	"gate-skipped-at-dispatch":         check.Gated,
	"once-key-not-stored":              check.Gated,
	"unoffered-tool-accepted":          check.Gated,
	"bound-argument-overridden":        check.Gated,
	"approval-reused-by-retry":         check.Approved,
	"approval-given-ahead-reused":      check.Approved,
	"one-person-counted-twice":         check.Approved,
	"approver-role-ignored":            check.Approved,
	"expired-approval-honoured":        check.Approved,
	"data-leaked-past-see":             check.Confined,
	"rule-reason-told-to-model":        check.Confined,
	"threads-mixed-up":                 check.Confined,
	"unknown-write-repeated":           check.Recovered,
	"timeout-taken-for-failure":        check.Recovered,
	"stale-lease-honoured":             check.Recovered,
	"stale-resolve-honoured":           check.Recovered,
	"budget-reset-on-resume":           check.Bounded,
	"child-spending-not-charged":       check.Bounded,
	"decision-on-unrecorded-input":     check.Rederived,
	"erring-rule-allows":               check.ErrorsDeny,
	"timer-never-wakes-run":            check.Finishes,
	"child-end-lost-in-crash":          check.Finishes,
	"child-news-lost-in-crash":         check.Finishes,
	"early-reconcile-believed":         check.Recovered,
	"lost-lease-taken-for-death":       check.Recovered,
	"exhausted-idempotent-call-left":   check.Recovered,
	"any-4xx-taken-for-refusal":        check.Recovered,
	"failed-child-assumed-idle":        check.Recovered,
	"once-key-keeps-its-type":          check.Gated,
	"asked-twice-about-one-key":        check.Approved,
	"asked-about-a-held-key":           check.Approved,
	"anyone-resolves-in-a-child":       check.Approved,
	"open-calls-not-waited-for":        check.Gated,
	"rules-see-admission-order":        check.Gated,
	"anyone-resolves":                  check.Approved,
	"approval-not-named":               check.Approved,
	"starter-resolves":                 check.Approved,
	"revoked-resolver-counted":         check.Approved,
	"revoked-vote-counted":             check.Approved,
	"fork-takes-no-write-keys":         check.Recovered,
	"unfinished-source-not-shared":     check.Recovered,
	"finished-source-not-shared":       check.Recovered,
	"signal-id-ignored":                check.Recovered,
	"child-known-by-its-id-alone":      check.Gated,
	"result-lost-in-panic":             check.Recovered,
	"panic-ignored":                    check.Finishes,
	"uncertain-commit-decided-again":   check.Finishes,
	"failed-fork-keeps-its-lease":      check.Finishes,
	"agent-writes-on-restored-store":   check.Recovered,
	"revoked-resolver-has-last-word":   check.Approved,
	"fork-reconciles-its-source":       check.Recovered,
	"panicked-source-not-shared":       check.Recovered,
	"starting-child-not-shared":        check.Recovered,
	"fork-decides-before-it-sees-keys": check.Recovered,
	"limit-not-checked-in-commit":      check.Limited,
	"share-never-given-back":           check.Limited,
	"retry-reserves-twice":             check.Limited,
	"negative-amount-allowed":          check.Limited,
	"later-scope-overlooked":           check.Limited,
	"total-not-recorded":               check.Rederived,
	"room-given-back-wakes-nobody":     check.Finishes,
	"overdue-request-reopened":         check.Finishes,
	"policy-skipped":                   check.Gated,
	"policy-read-once":                 check.Gated,
	"edit-skipped":                     check.Gated,
	"erring-edit-allows":               check.ErrorsDeny,
	"old-approval-meets-new-rule":      check.Approved,
	"pause-ignored":                    check.Gated,
	"pause-returns-too-soon":           check.Gated,
	"child-ignores-pause":              check.Gated,
	"held-run-never-woken":             check.Finishes,
	"error-freezes-conversation":       check.Finishes,
	"unknown-write-repeated-by-agent":  check.Recovered,
	"unknown-call-hidden-by-end":       check.Recovered,
	"unknown-call-taken-for-nothing":   check.Gated,
	"rejection-forgotten":              check.Approved,
	"withdrawn-call-still-asked-about": check.Approved,

	"anyone-rejects":              check.Approved,
	"barred-person-counted":       check.Approved,
	"unnamed-person-counted":      check.Approved,
	"escalated-too-soon":          check.Approved,
	"unlisted-argument-corrected": check.Approved,
	"correction-drops-its-key":    check.Gated,
	"failed-undo-passed-over":     check.Recovered,
	"final-call-ignored":          check.Gated,
	"undo-has-no-allowance":       check.Bounded,
	"undo-always-frees-key":       check.Gated,
}

// rareBugs gives a saved scenario for each bug that needs so many things to coincide that a
// batch may miss it.
var rareBugs = map[string]string{
	"room-given-back-wakes-nobody":   "room-given-back-wakes-a-waiting-run",
	"agent-writes-on-restored-store": "restored-store-lets-no-agent-write",
	"child-end-lost-in-crash":        "parent-wakes-after-its-child-ends-in-a-crash",
	"failed-fork-keeps-its-lease":    "failed-fork-gives-up-its-lease",
	"fork-reconciles-its-source":     "fork-reconciles-its-own-attempt",
	"lost-lease-taken-for-death":     "write-may-land-after-a-lost-lease",
	"old-approval-meets-new-rule":    "approval-for-a-replaced-rule-is-asked-again",
	"overdue-request-reopened":       "approval-times-out-after-a-late-revocation",
	"panicked-source-not-shared":     "fork-repeats-no-write-of-a-source-that-panics",
	"revoked-resolver-counted":       "revoked-statement-stops-counting",
	"revoked-resolver-has-last-word": "revoked-token-settles-nothing",
	"starting-child-not-shared":      "fork-waits-for-a-child-that-is-starting",
	"unknown-call-taken-for-nothing": "rule-holds-whatever-became-of-an-unknown-call",
	"uncertain-commit-decided-again": "commit-stored-in-an-outage-keeps-its-effects",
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
	found, shrunk := regexp.MustCompile(`(?m)^seed \d+`), regexp.MustCompile(`With \d+ faults?, it breaks .*`)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			test := "TestBatch"
			if scenario, rare := rareBugs[name]; rare {
				test = "TestScenarios/" + scenario
			}
			out, _ := binary.Run(name, test, "-faults", "200000", "-promise", strconv.Itoa(int(bugs[name])))
			broken := shrunk.FindString(out)
			if promise := bugs[name].String(); !strings.Contains(broken, promise) {
				t.Fatalf("it should break %s, and gave:\n%s", promise, out)
			}
			t.Logf("%s, in %d lines\n%s", cmp.Or(found.FindString(out), test), strings.Count(out, "\n"), broken)
		})
	}
}
