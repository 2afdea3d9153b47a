package e2e

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const payingMachine = `
pawl: 1
name: pays
tools: {pay: {exec: [stub, record]}}
rules:
  person: {tools: [pay], require: args.cents < 100, else: approve}
start: pay
states:
  pay: {call: pay, args: {cents: input.cents}, next: done}
  done: {end: success}
`

// onBothStores gives a test a project with payingMachine, and an admin's and an approver's token.
func onBothStores(t *testing.T, test func(t *testing.T, p *project, admin, approver string)) {
	t.Parallel()
	for _, store := range []string{"SQLite", "PostgreSQL"} {
		t.Run(store, func(t *testing.T) {
			p := newProject(t)
			if store == "PostgreSQL" {
				p.env = append(p.env, "PAWL_STORE="+testenv.Postgres(t))
			}
			p.write("m.yaml", payingMachine)
			test(t, p, p.token("root", "admin"), p.token("ann", "approver"))
		})
	}
}

func (s *runningServer) pay(token, id, cents string) {
	s.t.Helper()
	s.call(201, token, "POST /runs", `{"machine": "pays", "id": "`+id+`", "input": {"cents": `+cents+`}}`)
}

func (s *runningServer) wantMention(token, route, want string) {
	s.t.Helper()
	if got := s.call(200, token, route, ""); !strings.Contains(got, want) {
		s.t.Errorf("%s lacks %q: %s", route, want, got)
	}
}

func TestAChangeInOneProcessBindsAnotherAtOnce(t *testing.T) {
	onBothStores(t, func(t *testing.T, p *project, admin, approver string) {
		s := p.serve("m.yaml")
		s.pay(admin, "before", "1")
		s.await(admin, "before", "succeeded")
		p.pawl(0, "pause")
		s.pay(admin, "during", "2")
		if run := s.await(admin, "during", "waiting succeeded"); len(run.Waiting) != 1 || run.Waiting[0].Kind != "paused" {
			t.Fatalf("under a pause the run is %+v", run)
		}
		s.wantMention(admin, "GET /runs", `"held":"paused"`)
		p.pawl(0, "unpause")
		s.await(admin, "during", "succeeded")
		if got := s.call(200, admin, "POST /pause", `{"tool": "pya"}`); !strings.Contains(got, `did you mean \"pay\"`) {
			t.Errorf("a pause of a misspelt tool gave %s", got)
		}

		s.call(403, approver, "POST /policy", `{"policy": "{pawl: 1, rules: {stop: {}}}"}`)
		s.call(422, admin, "POST /policy", `{"policy": "{pawl: 1, rules: {stop: {require: nothing}}}"}`)
		s.call(200, admin, "POST /policy", `{"policy": "{pawl: 1, rules: {stop: {}}}"}`)
		p.write("in.json", `{"cents": 3}`)
		p.pawl(1, "run", "m.yaml", "--input", "in.json").stdout.mentions(t, "the rule stop of the store's policy")
		p.pawl(0, "policy", "show").stdout.mentions(t, "root (token)")
		if n := len(p.ledger()); n != 2 {
			t.Errorf("%d payments were made, want 2", n)
		}
	})
}

func TestAnEditBindsOlderRuns(t *testing.T) {
	onBothStores(t, func(t *testing.T, p *project, admin, approver string) {
		serveWith := func(rule string, flags ...string) *runningServer {
			p.write("m.yaml", strings.Replace(payingMachine, "rules:\n", "rules:\n  "+rule+"\n", 1))
			return p.serve(append([]string{"m.yaml"}, flags...)...)
		}
		old := p.serve("m.yaml")
		for id, cents := range map[string]string{"large": "900", "fine": "200"} {
			old.pay(admin, id, cents)
			old.await(admin, id, "waiting")
		}

		// The older server is still up, and its runs are bound all the same.
		s := serveWith("new: {tools: [pay], require: args.vendor != ''}")
		s.call(200, approver, "POST /runs/fine/approve", "")
		if run := s.await(admin, "fine", "waiting succeeded"); len(run.Waiting) != 1 || run.Waiting[0].Kind != "rule" {
			t.Fatalf("under a rule that errs the run is %+v", run)
		}
		s = serveWith("new: {tools: [pay], require: args.cents < 500}")
		s.await(admin, "fine", "succeeded")

		// A server that only observes frees none but its own runs.
		observing := serveWith("new: {tools: [pay], require: args.cents < 5000}", "--observe")
		observing.pay(admin, "observed", "7000")
		observing.await(admin, "observed", "succeeded")
		observing.wantMention(admin, "GET /machines/pays/health", `"observed":{"new":1,"new of the machine as last served":1,"person":1}`)
		observing.call(200, approver, "POST /runs/large/approve", "")
		observing.await(admin, "large", "failed")
		p.pawl(0, "show", "large").stdout.mentions(t, "the rule new of the machine as last served")
		p.pawl(0, "replay", "large")

		// A live fork is real work: its approval is in the inbox, and a server drives it.
		p.pawl(0, "policy", "clear", "--machine", "pays")
		p.pawl(3, "fork", "large", "--live", "--at", "1", "--id", "again")
		s.wantMention(approver, "GET /approvals", `"run":"again"`)
		s.call(200, approver, "POST /runs/again/approve", "")
		s.await(admin, "again", "succeeded")
		if n := len(p.ledger()); n != 3 {
			t.Errorf("%d payments were made, want 3", n)
		}
	})
}

func TestLimitsListsWhatAnEditPutInForce(t *testing.T) {
	p := newProject(t)
	p.write("in.json", `{"cents": 7}`)
	p.write("m.yaml", payingMachine)
	p.pawl(0, "run", "m.yaml", "--input", "in.json")
	limited := payingMachine + "limits:\n  day: {tools: [pay], sum: args.cents, max: 900, per: 1d}\n  count: {tools: [pay], max: 55}\n"
	p.write("m.yaml", limited)
	p.serve("m.yaml")
	p.pawl(0, "limits").stdout.mentions(t, "900 in any 1d")

	// The served limit still binds a run of a looser file.
	p.write("loose.yaml", strings.Replace(limited, "900", "5000", 1))
	p.pawl(0, "run", "loose.yaml", "--input", "in.json")
	listed := p.pawl(0, "limits")
	listed.stdout.mentions(t, "893", "4993")
	if strings.Count(listed.stdout.String(), "55 in all") != 1 || listed.stderr.String() != "" {
		t.Errorf("limits printed:\n%s%s", &listed.stdout, &listed.stderr)
	}
}

func TestARenamedToolsRulesBindOlderRuns(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", payingMachine)
	p.write("input.json", `{"cents": 600}`)
	p.pawl(3, "run", "m.yaml", "--input", "input.json", "--id", "older")
	p.pawl(0, "approve", "older")
	p.write("m.yaml", strings.NewReplacer("{pay:", "{send:", "[pay]", "[send]", "call: pay", "call: send", "< 100, else: approve", "< 500").Replace(payingMachine))
	s := p.serve("m.yaml")
	s.await(p.token("viewer", "viewer"), "older", "failed")
	p.pawl(0, "show", "older").stdout.mentions(t, "the rule person of the machine as last served")
}

func TestAServerWarnsOfAToolThatAnEditRemoves(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", payingMachine)
	p.serve("m.yaml")
	p.write("m.yaml", strings.NewReplacer("{pay:", "{send:", "[pay]", "[send]", "call: pay", "call: send", "record", "echo").Replace(payingMachine))
	s := p.serve("m.yaml")
	if !must.Poll(func() bool { return strings.Contains(s.stderr.String(), `"tools":["pay"]`) }) {
		t.Errorf("the server logged:\n%s", &s.stderr)
	}
}

func TestThePolicyAndPausesSurviveAMigration(t *testing.T) {
	p := newProject(t)
	store := testenv.Postgres(t)
	p.write("m.yaml", payingMachine)
	p.write("in.json", `{"cents": 3}`)
	p.write("policy.yaml", "{pawl: 1, rules: {all: {else: approve}}}")
	p.pawl(0, "pause")
	p.pawl(3, "run", "m.yaml", "--id", "r", "--input", "in.json")
	p.pawl(0, "policy", "set", "policy.yaml")
	p.pawl(3, "resume", "r")
	p.pawl(0, "migrate", "--from", ".pawl/pawl.db", "--store", store)
	p.pawl(1, "unpause").stderr.mentions(t, "moved")
	p.pawl(3, "resume", "r", "--store", store).stdout.mentions(t, "paused all writes")
	p.pawl(0, "unpause", "--store", store).stdout.mentions(t, "Woke 1 run")
	p.pawl(3, "resume", "r", "--store", store).stdout.mentions(t, "all of the store's policy")
	p.wantLedger()
}
