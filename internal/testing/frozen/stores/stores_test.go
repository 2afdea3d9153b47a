package stores_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/frozen"
	"github.com/pawl/pawl/internal/testing/must"
)

// patience bounds a wait for pawl, so that a failure does not hang.
const patience = time.Minute

func TestStores(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs hundreds of commands")
	}
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			// The steps share the store. The first needs it as it was frozen, and the last needs all the others.
			s := open(t, kind)
			t.Run("stored runs", s.testStoredRuns)
			t.Run("notices", s.testNotices)
			t.Run("tokens", s.testTokens)
			t.Run("outside agents", s.testOutsideAgents)
			t.Run("waiting runs", s.testWaitingRuns)
			t.Run("once keys", s.testOnceKeys)
			t.Run("breaker", s.testBreaker)
			t.Run("no run is left", s.testNoRunIsLeft)
		})
	}
}

func (s *store) runs(t *testing.T) []run { return decode[[]run](t, s.pawl(t, 0, "runs", "--json")) }

// Every run replays, and exports as the bytes that the release exported.
func (s *store) testStoredRuns(t *testing.T) {
	for _, r := range s.runs(t) {
		s.pawl(t, 0, "replay", r.Run)
	}
	files := frozen.Archive(t, "evidence.tar.gz")
	for _, name := range must.Value(fs.Glob(files, s.kind+"/*.jsonl")) {
		id := strings.TrimSuffix(path.Base(name), ".jsonl")
		if !bytes.Equal(s.pawl(t, 0, "export", id), must.Value(fs.ReadFile(files, name))) {
			t.Errorf("the run %s exports as other bytes", id)
		}
	}
}

// Each notice that the release left arrives with its id and its body.
func (s *store) testNotices(t *testing.T) {
	type notice struct{ id, body string }
	arrived := make(chan notice)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case arrived <- notice{r.Header.Get("webhook-id"), string(must.Value(io.ReadAll(r.Body)))}:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(receiver.Close)
	s.serve(t, "machines/listen.json", "machines/once.json", "machines/quorum.json", "--webhook", receiver.URL)

	missing, timeout := decode[map[string]string](t, s.read("notices.json")), time.After(patience)
	for len(missing) > 0 {
		select {
		case n := <-arrived:
			// Others may come too, since the server drives runs whose time has passed.
			if want, ok := missing[n.id]; ok && n.body != want {
				t.Errorf("the notice %s is %s, want %s", n.id, n.body, want)
			}
			delete(missing, n.id)
		case <-timeout:
			t.Fatalf("these notices did not arrive: %v", missing)
		}
	}
}

// shop is a starter, ann is an approver, and the token of gone was revoked.
func (s *store) testTokens(t *testing.T) {
	api := s.serve(t, "machines/once.json")
	api.request(t, http.StatusOK, "shop", "GET", "runs/listen", "")
	api.request(t, http.StatusForbidden, "shop", "GET", "runs/succeeded", "")
	api.request(t, http.StatusOK, "ann", "GET", "runs/succeeded", "")
	api.request(t, http.StatusForbidden, "ann", "POST", "erase", `{"subject": "nobody"}`)
	api.request(t, http.StatusUnauthorized, "gone", "GET", "runs/succeeded", "")
}

// Three runs listen: for a call, for the repeat of a call that was set aside for approval,
// and for the report on an external call.
func (s *store) testOutsideAgents(t *testing.T) {
	api := s.serve(t, "machines/listen.json")
	api.request(t, http.StatusOK, "shop", "POST", "runs/listen/propose", `{"key": "k1", "tool": "pay", "args": {}, "wait": 30}`)
	api.request(t, http.StatusOK, "ann", "POST", "runs/set-aside/approve", `{}`)
	api.request(t, http.StatusOK, "shop", "POST", "runs/set-aside/propose", `{"key": "k1", "tool": "large", "args": {}, "wait": 30}`)
	api.request(t, http.StatusOK, "shop", "POST", "runs/external/report", `{"key": "k1", "outcome": "succeeded", "result": "done"}`)
	for id, writes := range map[string]string{"listen": allWrites, "set-aside": allWrites, "external": "before after"} {
		api.request(t, http.StatusOK, "shop", "GET", "runs/"+id+"/events", "") // The stream closes when the run ends.
		if r := decode[run](t, api.request(t, http.StatusOK, "shop", "GET", "runs/"+id, "")); r.Status != "succeeded" {
			t.Errorf("the run is %+v", r)
		}
		s.wantWrites(t, id, writes)
		s.wantSoundEvidence(t, id)
	}
}

// Most frozen machines write "before", wait in some way for the write "pay", and then write "after".
const allWrites = "before pay after"

// step is a command on a run, without the run's id, and the exit code that it must give.
type step struct {
	command string
	exit    int
}

var (
	stillWaits  = step{"resume", 3}
	approve     = step{"approve --as ann", 0}
	signal      = step{"signal go --as ann", 0}
	tookEffect  = step{"resolve --outcome succeeded --as ann", 0}
	hadNoEffect = step{"resolve --outcome failed --as ann", 0}
)

// waitingRuns has the steps after which one `resume` ends each run.
var waitingRuns = []struct {
	id     string
	steps  []step
	end    string // the status, and any cause
	writes string
}{
	{"approval", []step{stillWaits, approve}, "succeeded", allWrites},
	{"approved", nil, "succeeded", allWrites},
	{"partly-approved", []step{{"approve --as ann --role finance", 1}, stillWaits, {"approve --as bo --role finance", 0}}, "succeeded", allWrites},
	{"approved-ahead", []step{stillWaits, signal}, "succeeded", allWrites},
	{"expired", nil, "failed timeout", "before"},
	{"signed", []step{{"approve --as ann --role finance", 1}, stillWaits, {"approve --as ann --key approver", 0}}, "succeeded", allWrites},
	{"signed-already", nil, "succeeded", allWrites},
	{"act", []step{stillWaits, approve}, "succeeded", allWrites},
	{"child", []step{stillWaits, approve}, "succeeded", "before child/before child/pay child/after after"},

	{"unknown", []step{stillWaits, tookEffect}, "succeeded", allWrites},
	{"unknown-not-done", []step{stillWaits, hadNoEffect}, "succeeded", allWrites},
	{"reconcile", nil, "succeeded", allWrites},
	{"cancelling", []step{stillWaits, tookEffect}, "cancelled", "before pay"},

	{"signal", []step{stillWaits, signal}, "succeeded", allWrites},
	{"signalled", nil, "succeeded", allWrites},
	{"timer", nil, "succeeded", allWrites},
	{"backoff", nil, "succeeded", allWrites},

	{"crashed-write", []step{stillWaits, tookEffect}, "succeeded", allWrites},
	{"crashed-reconcile", nil, "succeeded", allWrites},
	{"crashed-idempotent", nil, "succeeded", allWrites}, // Its tool writes again unless the call's id is the same.
	{"crashed-ask", []step{stillWaits, approve}, "succeeded", allWrites},

	// Both are forks of a run whose payment was rejected.
	{"dry-fork", []step{stillWaits, approve}, "failed failed", "before"},
	{"live-fork", []step{stillWaits, approve}, "succeeded", allWrites},
}

func (s *store) testWaitingRuns(t *testing.T) {
	for _, c := range waitingRuns {
		t.Run(c.id, func(t *testing.T) {
			for _, step := range c.steps {
				words := strings.Fields(step.command)
				s.pawl(t, step.exit, append([]string{words[0], c.id}, words[1:]...)...)
			}
			exit := 1
			if c.end == "succeeded" {
				exit = 0
			}
			r := decode[run](t, s.pawl(t, exit, "resume", c.id, "--json"))
			if got := strings.TrimSpace(r.Status + " " + r.Cause); got != c.end {
				t.Errorf("the run is %+v, want %s", r, c.end)
			}
			// A fork has its original's input, and so writes under that id.
			s.wantWrites(t, cmp.Or(r.ForkOf, c.id), c.writes)
			s.wantSoundEvidence(t, c.id)
		})
	}
}

func (s *store) testOnceKeys(t *testing.T) {
	held := []string{
		`42`, `19.99`, `123456789012345678901234567890`, `"A-7"`, `"0042"`, `"77"`, `["acme", 7]`, `{"order": 7, "shop": "acme"}`,
		`"di-1"`, // Its run was erased.
	}
	for i, key := range held {
		id := fmt.Sprint("held-", i)
		if r := s.start(t, 1, "once", id, key); r.Cause != "denied" || !strings.Contains(r.Denied, "once") {
			t.Errorf("with the key %s, the run is %+v", key, r)
		}
		s.wantWrites(t, id, "")
	}
	// The call that had the key "freed" is known to have done nothing.
	for i, key := range []string{`43`, `"freed"`} {
		id := fmt.Sprint("free-", i)
		s.start(t, 0, "once", id, key)
		s.wantWrites(t, id, "pay")
	}
}

// The tool had failed three times in a row, and its cooldown is over. So one more failure
// opens the breaker, where a new store would take three.
func (s *store) testBreaker(t *testing.T) {
	s.start(t, 1, "breaker", "tried", "0")
	s.wantWrites(t, "tried", "try")
	if r := s.start(t, 1, "breaker", "held-back", "0"); !strings.Contains(r.Error, "circuit breaker") {
		t.Errorf("the run is %+v", r)
	}
	s.wantWrites(t, "held-back", "")
}

// This fails if the steps before it have overlooked a run.
func (s *store) testNoRunIsLeft(t *testing.T) {
	for _, r := range s.runs(t) {
		if r.Status == "running" || r.Status == "waiting" {
			t.Errorf("the run %s is still %s", r.Run, r.Status)
		}
	}
	s.pawl(t, 1, "resume", "erased-waiting")
	s.wantWrites(t, "erased-waiting", "before child/before")
}
