package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/testing/must"
)

// An example with no test file fails this too, since `pawl test` then exits 2.
func TestEveryExamplePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	for _, example := range must.Value(examples.FS.ReadDir(".")) {
		t.Run(example.Name(), func(t *testing.T) {
			p := newProject(t)
			p.env = append(p.env, "PATH=") // No other program is needed.
			p.pawl(0, "init", example.Name(), ".")
			var results struct {
				Unreached []struct {
					Machine string
					States  []string
				}
			}
			must.NoError(t, json.Unmarshal([]byte(p.pawl(0, "test", "--json").stdout.String()), &results))
			for _, u := range results.Unreached {
				if len(u.States) > 0 {
					t.Errorf("no case of %s reaches %v", u.Machine, u.States)
				}
			}
		})
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\r?\n(.*?)```")

// yamlIn gives the blocks of YAML in one of the manual's guides.
func yamlIn(t *testing.T, guide string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/guides/" + guide)
	must.NoError(t, err)
	for _, match := range yamlBlock.FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestCasesInTheGuidesPass(t *testing.T) {
	p, cases := newProject(t), yamlIn(t, "test.md")
	p.pawl(0, "init", "refund", ".")
	p.write("machine.test.yaml", cases[0])
	p.write("guard.yaml", yamlIn(t, "guard.md")[0])
	p.write("guard.test.yaml", cases[1])
	p.pawl(0, "test").stdout.mentions(t, "3 of 3 cases passed")

	p.write("guide.yaml", yamlIn(t, "eval.md")[0])
	p.pawl(0, "eval", "machine.yaml", "guide.yaml", "--model", "script:script-large.jsonl").stdout.mentions(t, "1 of 1 case passed")
}
