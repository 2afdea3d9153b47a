package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// researchProject gives the example, and its dataset apart from the cases.
func researchProject(t *testing.T) (p *project, rules string) {
	p = newProject(t)
	p.pawl(0, "init", "research", ".")
	dataset, err := os.ReadFile(p.path("cases.yaml"))
	must.NoError(t, err)
	rules, _, _ = strings.Cut(string(dataset), "\ncases:\n")
	return p, rules + "\ncases:\n"
}

// failedCases gives "ID:CLASS" for each case that an evaluation failed.
func failedCases(t *testing.T, p *project, exit int, dataset string) (failed []string) {
	t.Helper()
	var report struct {
		Cases []struct {
			ID, Class string
			Passed    bool
		}
	}
	must.NoError(t, json.Unmarshal([]byte(p.pawl(exit, "eval", "machine.yaml", dataset, "--json").stdout.String()), &report))
	for _, c := range report.Cases {
		if !c.Passed {
			failed = append(failed, c.ID+":"+c.Class)
		}
	}
	return failed
}

// Each case is named for the class that its fault must be given.
const researchFaults = `
  - {id: retrieval_failure, input: &q {query: "Are dogs allowed on the ferry?"}, results: [{tool: search, error: the disk is gone}]}
  - {id: malformed_tool_response, input: *q, results: [{tool: search, result: {t1: {docs: 3}}}]}
  - {id: timeout_failure, input: *q, results: [{tool: search, timeout: true}]}
  - {id: synthesis_failure, input: *q, results: [{tool: synthesize, error: it broke}]}
  - {id: orchestration_failure, input: *q, results: [{tool: critique, error: it broke}]}
  - id: decomposition_failure
    input: {query: oak vs ash}
    results: &whole {decompose: {waves: 1, ambiguities: [], tasks: [{id: t1, query: oak, kind: question, after: [], wave: 1}]}}
    expect: {split: size(data.plan.tasks) == 3}
  - {id: ambiguity_not_flagged, input: {query: oak}, results: *whole, expect: {flagged: size(result.ambiguities) > 0}}
  - id: contradiction_miss
    input: *q
    results: {critique: {contradictions: [], gaps: [], weak: []}}
    expect: {conflict: size(result.contradictions) > 0}
  - id: provenance_gap
    input: *q
    results:
      synthesize: {answer: Dogs fly., status: answered, confidence: 1, retrieved: [corpus/ferry.html], contradictions: [], gaps: [],
        ambiguities: [], sample: true, trace_id: t, provenance: [{doc: corpus/ferry.html, quote: Dogs fly., offset: 0, match: 1}]}
  - {id: low_confidence_synthesis, input: {query: "Will the old lighthouse be sold?"}, expect: {sure: result.confidence >= 0.5}}
`

func TestResearchFailureClasses(t *testing.T) {
	p, rules := researchProject(t)
	p.write("faults.yaml", rules+researchFaults)
	failed := failedCases(t, p, 1, "faults.yaml")
	for _, pair := range failed {
		if id, class, _ := strings.Cut(pair, ":"); id != class {
			t.Errorf("the fault for %s is classed as %s", id, class)
		}
	}
	if len(failed) != 10 {
		t.Errorf("only these failed: %v", failed)
	}
}

func TestResearchCases(t *testing.T) {
	p, _ := researchProject(t)
	// docs/explanations/research.md reports these.
	known := []string{"two-readings:ambiguity_not_flagged", "misspelt:retrieval_failure"}
	if failed := failedCases(t, p, 0, "cases.yaml"); !slices.Equal(failed, known) {
		t.Errorf("these failed: %v", failed)
	}

	machine, err := os.ReadFile(p.path("machine.yaml"))
	must.NoError(t, err)
	p.write("broken.yaml", strings.Replace(string(machine), "if: nothing_to_critique", "if: size(data.found) > 0", 1))
	p.pawl(1, "eval", "broken.yaml", "cases.yaml").stdout.mentions(t, "contradiction: 5 of 5", "contradiction_miss")
}
