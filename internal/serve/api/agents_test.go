package api_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

// agent speaks for the run r of the machine desk.
type agent struct {
	*world
	app, ann string
}

func listen(t *testing.T) *agent {
	w := serve(t, 0)
	w.Drive()
	a := &agent{w, w.token("app", "starter"), w.token("ann", "approver", "admin")}
	w.expect(201, a.app, "POST /runs", `{"machine": "desk", "id": "r", "subject": "kim"}`)
	return a
}

// post checks that the answer has each of the parts.
func (a *agent) post(status int, route, body string, parts ...string) string {
	a.t.Helper()
	got := a.expect(status, a.app, "POST /runs/r/"+route, body)
	a.has(got, parts...)
	return got
}

func TestAnAgentProposesPerformsAndReports(t *testing.T) {
	a := listen(t)
	a.has(a.expect(200, a.app, "GET /runs/r/tools?wait=30", ""), `"state":"serve"`, `"description":"Look it up."`,
		`"properties":{"cents":{"type":"integer"}}`, `"effect":"write","external":false`)
	a.post(200, "propose", `{"key": "no", "tool": "send", "args": {"cents": 0}}`,
		`"outcome":"denied"`, `"told":"the call was not permitted: send something"`, `[{"rule":"positive","reason":"for people alone"}]`)
	a.post(409, "report", `{"key": "no", "outcome": "succeeded"}`)
	a.post(409, "hold", `{"key": "no"}`)
	a.post(422, "propose", `{"key": "no", "tool": "look"}`, "another call")

	const look = `{"key": "a", "tool": "look", "args": {"n": 9007199254740993, "rate": 0.1234567890123456789012345678}}`
	if first := a.post(200, "propose", look, `"stage":"perform"`, `{"n":9007199254740993,"rate":0.1234567890123456789012345678}`); a.post(200, "propose", look) != first {
		t.Error("a repeat had another answer")
	}
	hold := a.open(a.app, "POST /runs/r/hold", `{"key": "a"}`)
	a.post(200, "propose", `{"key": "b", "tool": "pay"}`, `"stage":"running"`)
	a.post(422, "report", `{"key": "a", "outcome": "failed", "result": 1}`)
	for range 2 {
		a.post(200, "report", `{"key": "a", "outcome": "succeeded", "result": [9007199254740993, 0.1234567890123456789012345678]}`, `"outcome":"succeeded"`, `"result":[9007199254740993,0.1234567890123456789012345678]`)
	}
	_, err := io.ReadAll(hold.Body)
	must.NoError(a.t, err)

	a.post(200, "propose", `{"key": "b", "tool": "pay", "wait": 30, "seen": "running"}`, `"stage":"done"`, `"outcome":"succeeded"`)
	a.post(422, "report", `{"key": "b", "outcome": "failed"}`, "no outside agent")
	a.post(200, "propose", `{"key": "c", "tool": "look"}`)
	a.post(200, "report", `{"key": "c", "outcome": "succeeded", "result": "`+strings.Repeat("x", 100)+`"}`, `"outcome":"invalid"`, "limit of 100 bytes")

	a.post(200, "signal", `{"name": "end"}`)
	a.has(a.expect(200, a.app, "GET /runs/r/tools?wait=30", ""), `{"state":"done","tools":[],"bound":{"send":["by"]},"signals":["end","user"]}`)
	a.post(200, "propose", `{"key": "d", "tool": "look"}`, `"outcome":"denied"`, "has ended")
	a.post(200, "report", `{"key": "a", "outcome": "failed"}`, `"outcome":"succeeded"`)
	a.has(a.expect(200, a.app, "GET /runs/r/replay", ""), `"complete":true,"rederived":true`)
	if paid := a.Ledger.Paid("r"); paid != 1 {
		t.Errorf("it paid %d times", paid)
	}
	a.expect(200, a.ann, "POST /erase", `{"subject": "kim"}`)
	a.post(410, "propose", look)
}

func TestAnApprovedCallGoesOnOnlyForAnAgentThatAsks(t *testing.T) {
	a := listen(t)
	send := func(key, more string) string {
		return fmt.Sprintf(`{"key": %q, "tool": "send", "args": {"cents": 500, "by": "forged"}%s}`, key, more)
	}
	a.post(200, "propose", send("a", ""), `"stage":"approval"`, `"rule":"large"`)
	a.post(200, "propose", send("a", `, "wait": 1, "seen": "approval"`), `"stage":"approval"`)
	a.expect(200, a.ann, "POST /runs/r/approve", "")
	if waiting := a.Await("r", core.Waiting).Waiting; len(waiting) != 1 || waiting[0].Tool != "" {
		t.Errorf("with no agent there, the run waits for %+v", waiting)
	}
	a.post(200, "propose", send("b", ""), `"stage":"perform"`, `"bound":{"by":"app"}`)
	a.post(200, "report", `{"key": "b", "outcome": "failed", "error": "no stamp"}`, `"status":"failed"`, "no stamp")

	a.post(200, "propose", send("c", ""), `"stage":"approval"`)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		a.post(200, "propose", send("c", `, "wait": 30, "seen": "approval"`), `"stage":"perform"`)
	}()
	a.expect(200, a.ann, "POST /runs/r/approve", "")
	<-answered
}

func TestALostHoldIsUnknownUntilALateReport(t *testing.T) {
	a := listen(t)
	a.post(200, "propose", `{"key": "a", "tool": "send", "args": {"cents": 1}}`, `"stage":"perform"`)
	watcher := a.open(a.app, "POST /runs/r/hold", `{"key": "a"}`)
	must.NoError(a.t, a.open(a.app, "POST /runs/r/hold", `{"key": "a"}`).Body.Close())
	_, err := io.ReadAll(watcher.Body)
	must.NoError(a.t, err)
	a.has(a.expect(200, a.ann, "GET /approvals", ""), `"kind":"unknown"`, "went away")
	a.post(200, "propose", `{"key": "b", "tool": "look"}`, `"stage":"perform"`)
	a.post(200, "propose", `{"key": "c", "tool": "send", "args": {"cents": 1}}`, `"outcome":"denied"`, "an identical call may have taken effect")
	a.post(200, "propose", `{"key": "d", "tool": "send", "args": {"cents": 500}}`, `"stage":"approval"`)
	a.has(a.expect(200, a.ann, "GET /approvals", ""), `"unknown":[{"id":"`, `"tool":"send","args":{"by":"app","cents":1}}]`)
	a.post(200, "report", `{"key": "a", "outcome": "succeeded"}`, `"stage":"done"`, `"outcome":"succeeded"`)
}

func TestAStoppingServerLeavesAHeldCallAlone(t *testing.T) {
	a := listen(t)
	const send = `{"key": "a", "tool": "send", "args": {"cents": 1}}`
	a.post(200, "propose", send)
	hold := a.open(a.app, "POST /runs/r/hold", `{"key": "a"}`)
	a.Close()
	_, err := io.ReadAll(hold.Body)
	must.NoError(a.t, err)
	a.post(200, "propose", send, `"stage":"perform"`)
}

func TestTheRoleAgentOnlyMakesCalls(t *testing.T) {
	a := listen(t)
	starter := a.app
	a.app = a.token("bot", "agent")
	a.post(403, "propose", `{"key": "a", "tool": "look"}`)
	a.expect(409, a.app, "POST /runs", `{"machine": "desk", "id": "r"}`)
	if hint := a.expect(404, a.app, "POST /runs", `{"machine": "dusk"}`); strings.Contains(hint, "desk") {
		t.Errorf("it was told of a machine: %s", hint)
	}
	const start = `{"machine": "desk", "id": "own"}`
	a.expect(201, a.app, "POST /runs", start)
	a.has(a.expect(200, a.app, "GET /runs/own/tools?wait=30", ""), `"name":"send"`)
	a.has(a.expect(200, a.app, "POST /runs/own/propose", `{"key": "a", "tool": "send", "args": {"cents": 0}}`), "send something", `[{"rule":"positive","reason":""}]`)
	a.has(a.expect(200, a.app, "POST /runs/own/propose", `{"key": "b", "tool": "send", "args": {"cents": 500}}`), `"needs":[{"rule":"large","count":1}]`)
	a.has(a.expect(200, a.app, "POST /runs/own/propose", `{"key": "c", "tool": "look"}`), `"stage":"perform"`)
	a.has(a.expect(200, a.app, "POST /runs/own/report", `{"key": "c", "outcome": "succeeded"}`), `"stage":"done"`)
	a.has(a.expect(200, a.app, "POST /runs", start), `"run":"own"`, `"waiting":[]`)
	for _, route := range []string{"GET /runs/own", "GET /runs/own/events", "GET /runs/own/export", "GET /runs/own/replay"} {
		a.expect(403, a.app, route, "")
	}
	a.expect(403, a.app, "POST /runs/own/signal", `{"name": "end"}`)
	a.expect(403, a.app, "POST /runs/own/cancel", `{}`)
	a.expect(403, starter, "POST /runs/own/propose", `{"key": "d", "tool": "look"}`)
}

func TestAGatewaysRunIsClosedToItsAgentsToken(t *testing.T) {
	a := listen(t)
	desk, err := a.Machine(servicetest.Admin, "desk")
	must.NoError(t, err)
	for _, role := range token.Roles {
		id, bearer := "of-"+role, a.token("Mcp-"+role, role)
		options := runner.Options{ID: journal.RunID(id), Input: map[string]any{}, Principal: core.Person{ID: "Mcp-" + role, Via: core.ByGateway}}
		run, err := a.Runner.Start(t.Context(), desk.Machine, options)
		must.NoError(t, err)
		_, err = run.Propose(t.Context(), runner.Proposal{Key: "k", Tool: "send", Args: `{"cents": 500}`})
		must.NoError(t, err)
		for route, body := range map[string]string{
			"GET ": "", "GET /events": "", "GET /export": "", "GET /replay": "", "GET /tools": "",
			"POST /signal": `{"name": "end"}`, "POST /cancel": `{}`, "POST /reject": `{}`, "POST /withdraw": `{"key": "k"}`,
		} {
			a.expect(403, bearer, strings.Replace(route, " ", " /runs/"+id, 1), body)
		}
		who := servicetest.Person("Mcp-"+role, role)
		if service.May(who, service.Start) { // The right input gets the same answer as any other.
			a.has(a.expect(409, bearer, "POST /runs", `{"machine": "desk", "id": "`+id+`"}`), "someone else")
		}
		if service.May(who, service.ReadAll) {
			if lists := a.expect(200, bearer, "GET /runs", "") + a.expect(200, bearer, "GET /approvals", ""); strings.Contains(lists, id) {
				t.Errorf("%s is listed to its agent: %s", id, lists)
			}
		}
		a.has(a.expect(200, a.ann, "GET /approvals", ""), id)
	}
	// Nor does a gateway take up a run that its agent's token could read.
	_, err = a.Runner.Start(t.Context(), desk.Machine, runner.Options{ID: "r", Input: map[string]any{}, Principal: core.Person{ID: "app", Via: core.ByGateway}})
	if _, taken := errors.AsType[*runner.TakenError](err); !taken {
		t.Errorf("taking it up gave %v", err)
	}
}

func TestNoAnswerQuotesAHiddenFieldOrAKey(t *testing.T) {
	for _, role := range []string{"agent", "starter", "admin"} {
		t.Run(role, func(t *testing.T) {
			w := serve(t, 0)
			w.Drive()
			a := &agent{w, w.token("app", role), w.token("ann", "admin")}
			a.expect(201, a.app, "POST /runs", `{"machine": "vault", "id": "r", "input": {"pin": "PIN-7"}}`)
			var answers string
			for i, c := range []struct{ tool, want string }{
				{"keyed", `"perform"`}, {"keyed", `"denied"`}, {"counted", `"perform"`}, {"counted", `"rule":"each"`},
				{"erring", `"rule":"errs"`}, {"shown", `"approval"`}, {"watched", `"rule":"watches"`},
			} {
				answers += a.post(200, "propose", fmt.Sprintf(`{"key": "%d", "tool": %q, "args": {"n": %[1]d}}`, i, c.tool), c.want)
			}
			for _, key := range []string{"0", "2", "6"} {
				answers += a.post(200, "report", `{"key": "`+key+`", "outcome": "succeeded"}`)
			}
			a.expect(200, a.ann, "POST /runs/r/signal", `{"name": "end"}`)
			a.Await("r", core.Failed)
			answers += a.post(200, "propose", `{"key": "last", "tool": "keyed"}`, `"cause":"invalid"`)
			if strings.Contains(answers, "PIN-7") || strings.Contains(answers, "for people alone") != (role != "agent") {
				t.Errorf("%s was told %s", role, answers)
			}
			a.has(a.expect(200, a.ann, "GET /runs/r/export", ""), `with the key \"PIN-7\"`, `"see":"PIN-7"`, `for \"PIN-7\"`)
		})
	}
}

func TestAnErrorIsUnknownUnlessFailedIfHolds(t *testing.T) {
	w := serve(t, 0)
	a := &agent{world: w, app: w.token("app", "agent")}
	a.expect(201, a.app, "POST /runs", `{"machine": "vault", "id": "r", "input": {"pin": "7"}}`)
	for i, c := range []struct{ tool, outcome, status string }{{"tried", "error", "failed"}, {"tried", "unknown", "unknown"}, {"keyed", "error", "unknown"}} {
		a.post(200, "propose", fmt.Sprintf(`{"key": "%d", "tool": %q}`, i, c.tool), `"stage":"perform"`)
		a.post(200, "report", fmt.Sprintf(`{"key": "%d", "outcome": %q, "error": "no stamp"}`, i, c.outcome), `"status":"`+c.status+`"`, "no stamp")
	}
}

func TestAWithdrawnCallAsksNobody(t *testing.T) {
	a := listen(t)
	const send = `{"key": "a", "tool": "send", "args": {"cents": 500}}`
	a.post(200, "propose", send, `"stage":"approval"`)
	a.post(200, "withdraw", `{"key": "a"}`, `"stage":"done"`, "withdrew")
	a.has(a.expect(200, a.ann, "GET /approvals", ""), `"approvals":[]`)
	a.post(200, "propose", send, `"stage":"done"`, "withdrew")
}

func TestAPersonSettlesACallBeforeItsTimeout(t *testing.T) {
	a := listen(t)
	const send = `{"key": "a", "tool": "send", "args": {"cents": 1}}`
	a.post(200, "propose", send, `"stage":"perform"`)
	a.expect(200, a.ann, "POST /runs/r/resolve", `{"outcome": "succeeded", "id": "`+a.Await("r", core.Waiting).Waiting[0].ID+`"}`)
	a.post(200, "propose", send, `"stage":"done"`, `"outcome":"succeeded"`)
}
