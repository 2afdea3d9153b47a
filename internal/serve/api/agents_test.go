package api_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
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
