package sim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var planted = flag.Bool("planted", false, "build the product with each fault planted, and see it caught")

const plantedVariable = "PAWL_PLANTED"

// plants are bugs to put in the product's source. In new, $0 is old, and BUG is true
// while that plant is being tried.
var plants = []struct {
	name           string
	breaks         check.Promise
	file, old, new string
}{
	{"an effect before its commit", check.Gated, "runner/drive.go", "decision, err := d.run.submit(d.writes, in)",
		"if BUG { d.run.early = func(x *core.Decision) { d.perform(x.Effects); x.Effects = nil } }; $0"},
	{"the gate skipped at dispatch", check.Gated, "core/gate.go", "d := s.checkRules(p, s.history(c))", "$0; if BUG { d = nil }"},
	{"a once claim skipped", check.Gated, "runner/run.go", "var digests []value.Digest", "if BUG { return nil }; $0"},
	{"a proposed tool that is not offered", check.Gated, "core/act.go", "i := slices.IndexFunc(offered,",
		`if t := s.m.Tools[call.Name]; BUG && t != nil && t.Name != "probe" { offered = []*machine.Tool{t} }; $0`},
	{"a bound argument overridden", check.Gated, "core/applycall.go", "maps.Copy(args, e.Args)", "$0; if BUG { maps.Copy(args, p.args) }"},
	{"an approval reused by a retry", check.Approved, "core/applycall.go", "if c.tool.Effect == machine.Write || c.tool.Machine != nil {",
		"if !BUG && (c.tool.Effect == machine.Write || c.tool.Machine != nil) {"},
	{"an approval given ahead reused", check.Approved, "core/applycall.go", "return q == c.request ||", "return q == c.request && !BUG ||"},
	{"one person counted twice", check.Approved, "core/approval.go", "!hasVoted(q.votes[i], p)", "(BUG || $0)"},
	{"an approver's role ignored", check.Approved, "core/approval.go", `(need.Role == "" ||`, "$0 BUG ||"},
	{"an expired approval honoured", check.Approved, "core/call.go", "case request != nil && !request.used &&", "$0 !(BUG && request.granted()) &&"},
	{"data leaked past see", check.Confined, "core/ask.go", "e.Value = see", `if BUG { see.(map[string]any)["b"] = s.data["b"] }; $0`},
	{"a rule's reason told to the model", check.Confined, "core/gate.go", "return &denial{objections, told}", "if BUG { told += objections[0].Reason }; $0"},
	{"threads mixed up", check.Confined, "core/thread.go", "func (r *Run) thread(name string) *thread {", `$0 if BUG { name = "one" };`},
	{"an unknown write repeated", check.Recovered, "core/recover.go", "c.try.flying && c.tool.Effect == machine.Write", "$0 && !BUG"},
	{"a write's time-out taken for failure", check.Recovered, "core/result.go", "case tool.TimedOut:", `$0 if BUG { return verdict{machine.TimedOut, Failed, ""} };`},
	{"a stale lease honoured", check.Recovered, "runner/fence.go", "if f.store == nil {", "if f.store == nil || BUG {"},
	{"a stale resolve honoured", check.Recovered, "core/recover.go", "in.Attempt != 0 &&", "!BUG && $0"},
	{"a budget reset on resume", check.Bounded, "core/apply.go", "case Resumed, Forked:", "$0 if BUG { r.spent = machine.Budget{} };"},
	{"a child's spending not charged", check.Bounded, "core/child.go", "r.charge(&in.Child.Spent)", "if !BUG { $0 }"},
	{"a decision on something unrecorded", check.Rederived, "core/gate.go", "s.Input.Taken = append(s.Input.Taken, claim)", "if !BUG { $0 }"},
	{"a rule that errs allowing", check.Closed, "core/gate.go", "return nil, ruleErred + err.Error()", `if BUG { return nil, "" }; $0`},
	{"a timer that never wakes its run", check.Finishes, "runner/run.go", "if wake := run.Wake(0); wake != 0", "$0 && !BUG"},
	{"a child's end lost in a crash", check.Finishes, "runner/run.go", "c.Note = run.endedChildNote()", "if !BUG { $0 }"},
	{"a child's news lost in a crash", check.Finishes, "runner/child.go", "if child.Parked &&", "$0 !BUG &&"},
}

// scaffolding is what the first plant needs, and does nothing by itself.
var scaffolding = [][3]string{
	{"runner/run.go", "type Run struct {", "$0 early func(*core.Decision);"},
	{"runner/run.go", "err = lookup", "$0; if err == nil && run.early != nil { run.early(d) }"},
}

// plant gives the altered sources by path.
func plant(t *testing.T) map[string]string {
	sources := map[string]string{}
	alter := func(name, file, old, new string) {
		file = filepath.Join(testenv.Root(), "internal", file)
		if sources[file] == "" {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			dir := filepath.Dir(file)
			sources[file] = string(data)
			sources[filepath.Join(dir, "planted.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar planted = os.Getenv(%q)\n", filepath.Base(dir), plantedVariable)
		}
		if n := strings.Count(sources[file], old); n != 1 {
			t.Errorf("%s: %s has %q %d times", name, file, old, n)
		}
		sources[file] = strings.Replace(sources[file], old, strings.NewReplacer("$0", old, "BUG", fmt.Sprintf("(planted == %q)", name)).Replace(new), 1)
	}
	for _, s := range scaffolding {
		alter("scaffolding", s[0], s[1], s[2])
	}
	for _, p := range plants {
		alter(p.name, p.file, p.old, p.new)
	}
	return sources
}

func TestEveryPlantApplies(t *testing.T) { plant(t) }

// This package's tests are built again over altered sources, so the product has no hook for them.
func TestPlantedFaultsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("it compiles the product again, so it needs -planted")
	}
	dir, overlay := t.TempDir(), map[string]string{}
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for file, source := range plant(t) {
		overlay[file] = write(strconv.Itoa(len(overlay))+".go", []byte(source))
	}
	data, _ := json.Marshal(map[string]any{"Replace": overlay})
	binary := filepath.Join(dir, "sim.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, "-overlay", write("overlay.json", data)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	batch := func(name string, args ...string) ([]byte, error) {
		cmd := exec.Command(binary, append(args, "-test.run", "^TestBatch$")...)
		cmd.Env = append(os.Environ(), plantedVariable+"="+name)
		return cmd.CombinedOutput()
	}
	if out, err := batch(""); err != nil {
		t.Fatalf("with no fault switched on: %v\n%s", err, out)
	}
	found, shrunk := regexp.MustCompile(`(?m)^seed \d+: .*`), regexp.MustCompile(`With \d+ faults?, it breaks .*`)
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			out, _ := batch(p.name, "-faults", "200000")
			if first, last := string(found.Find(out)), string(shrunk.Find(out)); !strings.Contains(first, p.breaks.String()) || !strings.Contains(last, p.breaks.String()) {
				t.Fatalf("it should break %s, and gave:\n%s", p.breaks, out)
			} else {
				t.Logf("%s, shrunk to %d lines\n%s", strings.Split(first, ":")[0], strings.Count(string(out), "\n"), last)
			}
		})
	}
}
