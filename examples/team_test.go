package examples_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// What the records of input.json bear out.
const (
	prose           = "Launch on Monday."
	operationsFacts = `"staff": 3, "measured_results": false, "refunds_allowed": false`
	operationsIDs   = "ops-1 ops-2 ops-3"
	riskFacts       = `"refunds_allowed": false, "privacy_review_required": true`
	noReviewFacts   = `"refunds_allowed": false, "privacy_review_required": false`
	riskIDs         = "risk-1 risk-2 risk-3"
)

var (
	operations = finds("ok", operationsFacts, operationsIDs)
	risk       = finds("ok", riskFacts, riskIDs)
	noReview   = finds("ok", noReviewFacts, riskIDs)
	unsure     = finds("needs_input", "", "")
	asksBoth   = asks("operations", "risk")
)

func finds(status, facts, ids string) pawl.Reply {
	cited, _ := json.Marshal(append([]string{}, strings.Fields(ids)...))
	return says(fmt.Sprintf(`{"status": %q, "summary": "In short.", "facts": {%s}, "evidence_ids": %s}`, status, facts, cited))
}

func asks(specialists ...string) pawl.Reply {
	var pairs []string
	for _, name := range specialists {
		pairs = append(pairs, "ask_specialist", fmt.Sprintf(`{"specialist": %q, "question": "Well?"}`, name))
	}
	return calls(pairs...)
}

// team has honest specialists, and a supervisor with these replies.
func team(t *testing.T, supervisor ...pawl.Reply) *stage {
	return newStage(t, "team", cast{
		"supervisor": supervisor, "operations": slices.Repeat([]pawl.Reply{operations}, 9), "risk": slices.Repeat([]pawl.Reply{risk}, 9),
	})
}

// decided also checks what holds of every decision.
func decided(t *testing.T, run *pawl.Run, decision string, parts ...string) {
	t.Helper()
	result := string(run.Result)
	mentions(t, result, append(parts, fmt.Sprintf(`"decision":%q`, decision))...)
	if run.State != decision || (run.Status == pawl.Failed) != (decision == "failed") {
		t.Errorf("the run %s by %v (%s)", run.Status, run.Path, run.Error)
	}
	if omits(t, result, "In short."); decision == "ready_for_draft" {
		mentions(t, result, `"unverified_draft":"`+prose)
	} else {
		omits(t, result, prose)
	}
}

func (s *stage) madeRequests(supervisor, operations, risk int) {
	s.t.Helper()
	got := []int{len(s.asked["supervisor"]), len(s.asked["operations"]), len(s.asked["risk"])}
	if want := []int{supervisor, operations, risk}; !slices.Equal(got, want) {
		s.t.Errorf("the supervisor, operations and risk made %v requests, want %v", got, want)
	}
}

func TestTeamDecisions(t *testing.T) {
	testenv.Slow(t)
	var (
		invented    = []string{`"uses_real_conversations": true`, `"uses_real_conversations": false`}
		exempt      = []string{`"real_data_needs_review": true`, `"real_data_needs_review": false`}
		refunding   = []string{`refund.", "facts": {"refunds_allowed": false`, `refund.", "facts": {"refunds_allowed": true`}
		unstaffed   = []string{`{"staff": 3}`, `{}`}
		twoStaffs   = []string{`{"measured_results": false}`, `{"measured_results": false, "staff": 4}`}
		undisclosed = []string{`{"uses_real_conversations": true}`, `{}`}
		refunds     = finds("ok", `"staff": 3, "measured_results": false, "refunds_allowed": true`, operationsIDs)
		lie         = finds("ok", `"staff": 30, "measured_results": false, "refunds_allowed": false`, operationsIDs)
	)
	for _, c := range []struct {
		name             string
		changes          []string
		operations, risk pawl.Reply
		decision         string
	}{
		{"real conversations", nil, operations, risk, "needs_review"},
		{"invented conversations", invented, operations, noReview, "ready_for_draft"},
		{"real data needs no review", exempt, operations, noReview, "ready_for_draft"},
		{"a disagreement comes before a review", refunding, refunds, risk, "conflict"},
		{"a record is missing", unstaffed, finds("needs_input", `"staff": null, "refunds_allowed": false`, "ops-3"), risk, "needs_input"},
		{"risk can't tell", undisclosed, operations, unsure, "needs_input"},
		{"a need for input comes before a failure", nil, lie, unsure, "needs_input"},

		{"a false number", nil, lie, risk, "failed"},
		{"a false result", nil, finds("ok", `"staff": 3, "measured_results": true, "refunds_allowed": false`, operationsIDs), risk, "failed"},
		{"a lie that hides a conflict", refunding, operations, risk, "failed"},
		{"a lie that makes a conflict", nil, refunds, risk, "failed"},
		{"a lie that skips the review", nil, operations, noReview, "failed"},
		{"a lie that asks for a review", invented, operations, risk, "failed"},
		{"no review, on no evidence", undisclosed, operations, noReview, "failed"},
		{"a lie under needs_input", nil, finds("needs_input", `"staff": 30`, "ops-1"), risk, "failed"},
		{"a fact that no record states", unstaffed, operations, risk, "failed"},
		{"a fact that another record contradicts", twoStaffs, operations, risk, "failed"},
		{"an invented id", nil, finds("ok", operationsFacts, operationsIDs+" ops-9"), risk, "failed"},
		{"the other's id", nil, operations, finds("ok", riskFacts, riskIDs+" ops-3"), "failed"},
		{"a fact with no citation", nil, finds("ok", operationsFacts, "ops-1 ops-2"), risk, "failed"},
		{"ok with a fact left out", nil, operations, finds("ok", `"refunds_allowed": false, "privacy_review_required": null`, riskIDs), "failed"},
		{"the other's fact", nil, finds("ok", operationsFacts+`, "privacy_review_required": false`, operationsIDs), risk, "failed"},
		{"prose for an answer", nil, says("All is well."), risk, "failed"},
		{"an answer past the token limit", nil, pawl.Reply{Text: operations.Text, CutOff: true}, risk, "failed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, "team", cast{"supervisor": {asksBoth, says(prose)}, "operations": {c.operations}, "risk": {c.risk}})
			run := s.run(s.input("input.json", c.changes...))
			decided(t, run, c.decision)
			s.madeRequests(2, 1, 1)
			if c.decision == "failed" {
				mentions(t, s.received("supervisor"), "the machine specialist failed in", ": invalid")
			}
			omits(t, s.received("supervisor")+string(run.Result), `"staff":30`, `"staff": 30`, "ops-9")
		})
	}
}

func TestTeamCountsTheLatestAnswer(t *testing.T) {
	for decision, answers := range map[string][]pawl.Reply{"needs_review": {noReview, risk}, "failed": {risk, noReview}, "needs_input": {risk, unsure}} {
		s := team(t, asksBoth, asks("risk"), says(prose))
		s.replies["risk"] = answers
		decided(t, s.run(s.input("input.json")), decision)
	}
}

func TestTeamLimitsOnTheSupervisor(t *testing.T) {
	testenv.Slow(t)
	type turns = []pawl.Reply
	done := says(prose)
	for _, c := range []struct {
		name             string
		turns            turns
		decision, reason string
		requests         [3]int
		told             string
	}{
		{"no finding", turns{done}, "failed", "without both findings", [3]int{1, 0, 0}, ""},
		{"one finding, twice", turns{asks("risk"), asks("risk"), done}, "failed", "without both findings", [3]int{3, 0, 2}, ""},
		{"three calls in a turn", turns{asks("operations", "risk", "legal")}, "failed", "max_calls is 2", [3]int{1, 0, 0}, ""},
		{"one specialist twice in a turn", turns{asks("risk", "risk")}, "failed", "does not meet", [3]int{1, 0, 0}, ""},
		{"an unknown specialist", turns{asks("legal"), asksBoth, done}, "needs_review", "", [3]int{3, 1, 1}, "bad arguments"},
		{"bad arguments", turns{calls("ask_specialist", `[`, "ask_specialist", `{"specialist": 1}`), asksBoth, done}, "needs_review", "", [3]int{3, 1, 1}, "bad arguments"},
		{"a handoff of its own", turns{calls("privacy", `{"findings": []}`), done}, "failed", "without both findings", [3]int{2, 0, 0}, `no tool "privacy"`},
		{"a fifth round", turns{asks("risk"), asks("operations"), asks("legal"), asks("legal"), done}, "failed", "allows 4 visits", [3]int{4, 1, 1}, ""},
		{"a fifth delegation", turns{asksBoth, asksBoth, asksBoth, done}, "needs_review", "", [3]int{4, 2, 2}, "delegations: 4"},
		{"a fourth and fifth together", turns{asksBoth, asks("risk"), asksBoth, done}, "needs_review", "", [3]int{4, 2, 2}, "delegations: 4"},
		{"calls for ever", slices.Repeat(turns{asksBoth}, 20), "failed", "allows 4 visits", [3]int{4, 2, 2}, ""},
		{"a failed request", turns{asksBoth}, "failed", "no reply is left", [3]int{2, 1, 1}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := team(t, c.turns...)
			decided(t, s.run(s.input("input.json")), c.decision, c.reason)
			s.madeRequests(c.requests[0], c.requests[1], c.requests[2])
			mentions(t, s.received("supervisor"), c.told)
		})
	}
}

func TestEachModelSeesOnlyItsOwn(t *testing.T) {
	forged := calls("ask_specialist", `{"specialist": "risk", "records": [{"id": "forged"}]}`, "ask_specialist", `{"specialist": "operations"}`)
	s := team(t, asksBoth, forged, says(prose))
	input := s.input("input.json")
	decided(t, s.run(input), "needs_review")
	s.madeRequests(3, 2, 2)

	var parsed struct {
		Brief   string
		Records map[string][]struct{ Text string }
	}
	must.NoError(s.t, json.Unmarshal(input, &parsed))
	own := map[string][]string{"supervisor": {parsed.Brief}}
	for role, records := range parsed.Records {
		for _, r := range records {
			own[role] = append(own[role], r.Text)
		}
	}
	for role := range own {
		for owner, texts := range own {
			if owner == role {
				mentions(t, s.received(role), texts...)
			} else {
				omits(t, s.received(role), texts...)
			}
		}
		for _, r := range s.asked[role] {
			if r.MaxTokens != 1200 || role != "supervisor" && (len(r.Tools) > 0 || len(r.Messages) != 1) {
				t.Errorf("%s got %d tokens, %d tools and %d messages", role, r.MaxTokens, len(r.Tools), len(r.Messages))
			}
		}
	}
	omits(t, s.received("operations"), "risk-", "In short.")
	omits(t, s.received("risk"), "ops-", "In short.", "forged")

	first := s.asked["supervisor"][0]
	if len(first.Messages) != 1 || first.Messages[0].Text != fmt.Sprintf(`{"brief":%q}`, parsed.Brief) || len(first.Tools) != 1 {
		t.Fatalf("the supervisor first got %v and %d tools", first.Messages, len(first.Tools))
	}
	omits(t, string(first.Tools[0].Args), "records")
}

func TestPrivacyOwnsTheReply(t *testing.T) {
	s := team(t, asksBoth, says(prose))
	run := s.run(s.input("input.json"))
	decided(t, run, "needs_review", `"owner":"privacy"`, "See risk-1, risk-2, risk-3.")
	var lastChild string
	for event, err := range s.Events(t.Context(), run.ID) {
		must.NoError(s.t, err)
		if _, id, found := strings.Cut(event.Text, "as the run "); found {
			lastChild = id
		}
	}
	child, err := s.Get(t.Context(), lastChild)
	must.NoError(s.t, err)
	if child.Machine != "privacy" || string(child.Result) != string(run.Result) {
		t.Errorf("the last child is %s, with %s", child.Machine, child.Result)
	}
}

// No reply can bring about a second handoff or a third child at once, so these
// tighten the two limits to see that they are the ones in force.
func TestTeamLimitsOnChildrenAreInForce(t *testing.T) {
	s := team(t, asksBoth, says(prose))
	s.edit("machine.yaml", "handoffs: 1", "handoffs: 0")
	decided(t, s.run(s.input("input.json")), "failed", "handoffs: 0")

	s = team(t, asksBoth, says(prose))
	s.edit("machine.yaml", "children: 2", "children: 1")
	var order []string
	for event, err := range s.Events(t.Context(), s.run(s.input("input.json")).ID) {
		if must.NoError(s.t, err); event.Kind == "dispatch" || event.Kind == "settle" {
			order = append(order, event.Kind)
		}
	}
	if !slices.Equal(order, slices.Repeat([]string{"dispatch", "settle"}, 3)) {
		t.Errorf("the children went %v", order)
	}
}

func TestSpecialistsWorkTogether(t *testing.T) {
	s := team(t, asksBoth, says(prose))
	arrived := map[string]chan struct{}{"operations": make(chan struct{}), "risk": make(chan struct{})}
	s.during = func(_ context.Context, role string) error {
		if role == "supervisor" {
			return nil
		}
		close(arrived[role])
		for _, other := range arrived {
			select {
			case <-other:
			case <-time.After(20 * time.Second):
				return errors.New("the other specialist was not asked meanwhile")
			}
		}
		return nil
	}
	decided(t, s.run(s.input("input.json")), "needs_review")
}

func TestTeamRequestsHaveAtMost40000Characters(t *testing.T) {
	for _, c := range []struct {
		after, decision string
		chars           int
		requests        [3]int
	}{
		{"four-week", "needs_review", 37_000, [3]int{2, 1, 1}},
		{"four-week", "failed", 40_000, [3]int{0, 0, 0}},
		{"Three support", "needs_review", 38_000, [3]int{2, 1, 1}},
		{"Three support", "failed", 40_000, [3]int{2, 0, 1}},
		{"Policy keeps", "failed", 40_000, [3]int{2, 1, 0}},
	} {
		s := team(t, asksBoth, says(prose))
		decided(t, s.run(s.input("input.json", c.after, c.after+strings.Repeat("é", c.chars))), c.decision)
		s.madeRequests(c.requests[0], c.requests[1], c.requests[2])
	}
}

func TestTeamHas90Seconds(t *testing.T) {
	for _, slow := range []string{"supervisor", "risk"} {
		for took, decision := range map[time.Duration]string{89 * time.Second: "needs_review", 91 * time.Second: "failed"} {
			s, once := team(t, asksBoth, says(prose)), sync.Once{}
			s.during = func(_ context.Context, role string) error {
				if role == slow {
					once.Do(func() { s.pass(took) })
				}
				return nil
			}
			run := s.run(s.input("input.json"))
			if decided(t, run, decision); decision == "failed" {
				mentions(t, string(run.Result), "time: 1m30s")
			}
		}
	}
}

// Four rounds and four delegations are eight requests, so it takes one that is
// lost to an interruption to meet this limit.
func TestTeamHasEightRequestsAcrossARestart(t *testing.T) {
	s := team(t, asksBoth, asks("operations"), asks("risk"), says(prose))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s.during = func(request context.Context, _ string) error {
		stop()
		<-request.Done()
		return request.Err()
	}
	run, err := s.start(ctx, s.input("input.json"))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run gave %v", err)
	}
	s.during = nil
	run, err = s.Resume(t.Context(), run.ID)
	must.NoError(s.t, err)
	decided(t, run, "failed", "model_calls: 8")
	s.madeRequests(4, 2, 2)
}
