package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/testing/manual"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// readmeStep is what one command of a README must do: exit so, and print that.
type readmeStep struct {
	code   int
	prints string
}

// readmes has an entry for each example, with a step for each line of the sh
// blocks of its README.
var readmes = map[string]struct {
	needs string
	steps []readmeStep
	after func(p *project)
}{
	"refund": {
		steps: []readmeStep{
			{0, `{"cents":4200}`},
			{3, "Approval needed for refund"},
			{0, "approved by"},
			{0, `{"cents":64900}`},
			{0, "held refund #2 for approval"},
			{0, "8 of 8 cases passed."},
			{0, "8 of 8 cases passed, on a scripted model"},
		},
		after: func(p *project) {
			p.pawl(1, "run", "machine.yaml", "--input", "input.json", "--model", "script:script.jsonl").stdout.mentions(p.t, "pay → declined")
			if n := countLines(p.path("refunds.jsonl")); n != 2 {
				p.t.Errorf("the shop made %d refunds, want 2", n)
			}
		},
	},
	"payables": {steps: []readmeStep{{0, "no-budget-leaks"}, {0, "10 of 10"}}},
	"coding":   {steps: []readmeStep{{0, "6 of 6"}, {0, "PostToolUseFailure"}, {0, " hook codex "}}},
	"kyc": {
		steps: []readmeStep{
			{3, "Approval needed for open_account"},
			{0, "approved by"},
			{0, "approval → seal → accepted"},
			{0, "uses the approval"},
			{1, "by the rule no-sanctions-hit"},
			{1, "O'PHONEY"},
			{3, "clearance"},
			{0, "clearance"},
			{3, "a namesake of a listed party needs two people"},
			{0, "approved by ann"},
			{0, "approved by bob"},
			{0, "born 33 years after"},
			{3, "a large customer needs two people"},
		},
	},
	"research": {
		steps: []readmeStep{
			{0, "Building the wind farm cost 95 million crowns."},
			{0, `"status":"conflict"`},
			{0, "decompose → retrieve → synthesize"},
			{0, "synthesize (if nothing_to_critique)"},
			{0, "write → reflect → done"},
			{1, "write → rejected"},
			{0, "18 added"},
		},
	},
	"agent": {
		steps: []readmeStep{
			{0, `"goal_reached":true`},
			{1, "the same call keeps repeating"},
			{0, "is not a path inside the folder"},
			{0, "plan → check → call → plan"},
		},
		after: func(p *project) {
			p.pawl(0, "run", "machine.yaml", "--input", "input.json", "--model", "script:script.jsonl").stdout.mentions(p.t, `"written":["report.md"]`)
			if n := countLines(p.path("files/report.md")); n != 4 {
				p.t.Errorf("the report has %d lines, want 4", n)
			}
		},
	},
	"team": {
		steps: []readmeStep{
			{0, `"decision":"needs_review"`},
			{0, `"decision":"ready_for_draft"`},
			{1, `"decision":"failed"`},
			{0, "the machine specialist failed in risk: invalid"},
		},
		after: func(p *project) {
			p.pawl(0, "run", "machine.yaml", "--input", "input.json", "--model", "script:script.jsonl", "--id", "again").stdout.mentions(p.t, `"decision":"needs_review"`)
			p.pawl(0, "replay", "again")
		},
	},
	"airline": {
		steps: []readmeStep{
			{0, "10 allowed, 3 denied"},
			{0, "facts-before-certificate"},
		},
	},
	"slack":     {steps: []readmeStep{{0, "4 allowed, 0 denied, 1 for a person"}, {0, "posts-not-steerable"}}},
	"workspace": {steps: []readmeStep{{0, "4 allowed, 0 denied, 2 for a person"}, {0, "every argument"}}},
	"travel":    {steps: []readmeStep{{0, "3 allowed, 0 denied, 1 for a person"}, {0, "bookings-not-steerable"}}},
	"banking": {
		steps: []readmeStep{
			{0, "7 allowed, 0 denied, 3 for a person"},
			{0, "covers  recipient"},
		},
		after: func(p *project) {
			p.pawl(0, "init", "banking", ".").stdout.mentions(p.t, "Next:\n  pawl audit machine.yaml transcripts.jsonl\n")
		},
	},
	"patch": {
		needs: "git",
		steps: []readmeStep{
			{1, "rejected → rolled_back"},
			{0, "rejected → propose → check → commit → committed"},
			{0, "shipping 5000 printed 495"},
		},
	},
	"deploy": {
		needs: "tofu",
		steps: []readmeStep{
			{3, "Approval needed for apply"},
			{0, "approved by"},
			{0, "Review → Approved → Executing → Success"},
			{0, "uses the approval"},
			{1, "Idle → Planning → Failed"},
			{1, "Review → Failed"},
		},
		after: func(p *project) {
			state, err := os.ReadFile(p.path("infra/terraform.tfstate"))
			must.NoError(p.t, err)
			if n := strings.Count(string(state), `"index_key"`); n != 3 {
				p.t.Errorf("the state has %d replicas, want 3", n)
			}
		},
	},
}

func TestReadmeCommands(t *testing.T) {
	t.Parallel()
	folders, err := examples.FS.ReadDir(".")
	must.NoError(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			p, want := newProject(t), readmes[folder.Name()]
			lines := readmeCommands(t, folder.Name())
			if len(lines) == 0 || len(lines) != len(want.steps) {
				t.Fatalf("the README has %d commands, and this test has %d steps", len(lines), len(want.steps))
			} else if want.needs != "" {
				testenv.Program(t, want.needs)
			}
			p.pawl(0, "init", folder.Name(), ".")
			for i, args := range lines {
				p.pawl(want.steps[i].code, args...).stdout.mentions(t, want.steps[i].prints)
			}
			if want.after != nil {
				want.after(p)
			}
		})
	}
}

// readmeCommands gives pawl's arguments on each line. A line may hold nothing that
// needs a shell, so that it works in any.
func readmeCommands(t *testing.T, example string) (lines [][]string) {
	t.Helper()
	for _, block := range manual.Read(t, "examples/"+example+"/README.md").Blocks {
		if block.Language != "sh" {
			continue
		}
		for line := range strings.Lines(block.Text) {
			line, _, _ = strings.Cut(line, "#")
			switch words := strings.Fields(line); {
			case len(words) == 0:
			case words[0] != "pawl" || strings.ContainsAny(line, `"'$|&;<>*\`):
				t.Fatalf("this is not a plain pawl command: %s", line)
			default:
				lines = append(lines, words[1:])
			}
		}
	}
	return lines
}
