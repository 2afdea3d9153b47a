package web

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
)

func TestARunThatListens(t *testing.T) {
	f := newFixture(t)
	session, agent := f.session("root", "admin", "approver"), servicetest.NewAgent(t, f.Runner)
	page := runPath(string(agent.ID()))
	f.expect(f.send(session, page, nil), http.StatusOK, "It waits for an outside agent, which may call look, pay.", "Send the signal")
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "!Approve pay?")

	const args = `{"cents": 500, "memo": "<script>go()</script>"}`
	request := agent.Call("pay", args).Request
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "Approve pay?", "Approving runs nothing")
	f.expect(f.send(session, page+"/approve", url.Values{"id": {request}}), http.StatusSeeOther)
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "!Approve pay?")
	f.expect(f.send(session, page, nil), http.StatusOK, "One call of pay is approved by root, and not yet made", "!Approve pay?")

	if stage := agent.Call("pay", args).Stage; stage != core.StagePerform {
		t.Fatalf("the approved call is at the stage %s", stage)
	}
	f.expect(f.send(session, page+"/signal", url.Values{"name": {"user"}, "payload": {`"hello"`}}), http.StatusSeeOther)
	f.expect(f.send(session, page, nil), http.StatusOK, "It waits for the agent's report on pay, until", "proposed the call pay "+args, `user "hello"`, "!not yet made")
}

func TestAnApproverIsShownAnUnknownCall(t *testing.T) {
	f := newFixture(t)
	session, agent := f.session("ann", "approver"), servicetest.NewAgent(t, f.Runner)
	agent.Call("pay", `{"cents": 500}`)
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "Approve pay?", "!may have taken effect")
	agent.Call("pay", `{"cents": 1}`, tool.Result{End: tool.Broken})
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "An earlier call of pay may have taken effect", "Did pay take effect?")
}

func TestADenialGivesWhatItsRuleRead(t *testing.T) {
	f := newFixture(t)
	agent := servicetest.NewAgent(t, f.Runner)
	agent.Call("pay", `{"cents": "<b>5</b>"}`)
	page := f.send(f.session("root", "admin"), runPath(string(agent.ID())), nil)
	f.expect(page, http.StatusOK, "denied pay, by the rule large", `args.cents is "<b>5</b>"`)
}
