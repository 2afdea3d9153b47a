package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const onceMachine = `
pawl: 1
name: once
input: {type: object, required: [n], properties: {n: {type: integer}}}
tools:
  put: {exec: [stub, record], once: args.n}
rules:
  negative: {tools: [put], require: args.n >= 0, else: approve}
start: put
states:
  put: {call: put, args: {n: input.n}, catch: {denied: done}, next: done}
  done: {end: success}
`

// wantEachOnce checks that the ledger has each n from first up to end, once.
func (p *project) wantEachOnce(first, end int) {
	p.t.Helper()
	counts := map[string]int{}
	for _, e := range p.ledger() {
		counts[string(e.Args)]++
	}
	for n := first; n < end; n++ {
		if key := fmt.Sprintf(`{"n":%d}`, n); counts[key] != 1 {
			p.t.Errorf("%s was written %d times", key, counts[key])
		}
	}
	if len(counts) > end-first {
		p.t.Errorf("there are %d distinct writes, want %d", len(counts), end-first)
	}
}

func TestFourProcessesRaceOnAnEmptyDatabase(t *testing.T) {
	p := newProject(t)
	p.env = []string{"PAWL_STORE=" + testenv.Postgres(t)}
	p.write("m.yaml", onceMachine)
	var lines []string
	for n := range 50 {
		lines = append(lines, fmt.Sprintf(`{"n": %d}`, n))
	}
	p.write("0.jsonl", strings.Join(lines, "\n"))
	slices.Reverse(lines)
	p.write("1.jsonl", strings.Join(lines, "\n"))
	var racers []*process
	for i := range 4 {
		racers = append(racers, p.start("run", "m.yaml", "--inputs", fmt.Sprint(i%2, ".jsonl"), "--concurrency", "16"))
	}
	for _, racer := range racers {
		racer.exits(0)
	}
	p.wantEachOnce(0, 50)

	// So do eight that resume one approved run.
	p.write("in.json", `{"n": -1}`)
	p.pawl(3, "run", "m.yaml", "--id", "held", "--input", "in.json")
	p.pawl(0, "approve", "held")
	racers = nil
	for range 8 {
		racers = append(racers, p.start("resume", "held"))
	}
	for _, racer := range racers {
		if code := racer.wait(); code != 0 && code != 3 {
			t.Errorf("a resume exited %d: %s", code, &racer.stderr)
		}
	}
	p.wantEachOnce(-1, 50)
	p.pawl(0, "replay", "held", "--json").stdout.mentions(t, `"complete":true`, `"rederived":true`)
}

func TestCommandsOnPostgreSQLShowNoPassword(t *testing.T) {
	p := newProject(t)
	store := testenv.Postgres(t) + "&pawl_lease=3s"
	parsed, err := url.Parse(store)
	must.NoError(t, err)
	password, _ := parsed.User.Password()
	pawl := func(code int, line string, mentions ...string) *process {
		t.Helper()
		c := p.pawl(code, append(strings.Fields(line), "--store", store)...)
		if c.stdout.mentions(t, mentions...); strings.Contains(c.stdout.String()+c.stderr.String(), password) {
			t.Errorf("pawl %s shows the password:\n%s%s", line, &c.stdout, &c.stderr)
		}
		return c
	}
	pawl(0, "runs")
	pawl(0, "migrate", "up to date")
	pawl(2, "show none")
	pawl(0, "demo")
	pawl(0, "init refund .")
	p.write("odd.json", `{"order_id": "A-1002", "message": "a\u0000b", "n": 9007199254740993, "rate": 0.1234567890123456789012345678}`)
	pawl(3, "run machine.yaml --id r --subject kim --input odd.json --model script:script-large.jsonl", "pawl resume r --store URL")
	pawl(0, "approve r")
	pawl(0, "resume r")
	pawl(0, "show r", `a\u0000b`, "9007199254740993", "0.1234567890123456789012345678")
	pawl(0, "health r")
	pawl(0, "backtest machine.yaml")
	pawl(0, "eval machine.yaml cases.yaml")
	pawl(3, "fork r --id f")
	pawl(0, "compare r f")
	pawl(0, "token create ann --role viewer")
	pawl(0, "erase --subject kim", "Erased 2 runs", "vacuum")
	pawl(0, "export r -o r.jsonl")
	pawl(0, "verify r.jsonl", "erased")
	if files, _ := os.ReadDir(p.dir); slices.ContainsFunc(files, func(f os.DirEntry) bool { return strings.HasPrefix(f.Name(), "postgres") }) {
		t.Error("the URL was taken for a path")
	}
	for _, wrong := range []string{
		"host=127.0.0.1 password=" + password, strings.Replace(store, "://", ":/", 1),
		strings.Replace(store, "/postgres?", "/none?", 1), strings.Replace(store, password, password+"/x", 1),
		strings.Replace(store, password, "%"+password+"@x", 1), store + "&sslmode=x&pool_max_conns=x&password=" + password,
	} {
		store = wrong
		pawl(2, "runs")
	}
}

func TestMigrateNamesADamagedRun(t *testing.T) {
	p := newProject(t)
	store := testenv.Postgres(t)
	p.write("m.yaml", onceMachine)
	p.write("in.jsonl", "{\"n\": 1}\n{\"n\": 2}")
	p.pawl(0, "run", "m.yaml", "--id", "r", "--inputs", "in.jsonl")
	db, err := sql.Open("sqlite", p.path(".pawl/pawl.db"))
	must.NoError(t, err)
	_, err = db.Exec(`UPDATE records SET payload = x'7b7d' WHERE seq = 1 AND run = (SELECT key FROM runs WHERE id = 'r-2')`)
	must.NoError(t, errors.Join(err, db.Close()))
	c := p.pawl(1, "migrate", "--from", ".pawl/pawl.db", "--store", store)
	c.stdout.mentions(t, "Copied 2 runs", "broken", "r-2")
	c.stderr.mentions(t, "1 run did not verify")
	p.pawl(0, "replay", "r-1", "--store", store)
}
