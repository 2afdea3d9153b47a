package tofu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func summariseJSON(shown []byte) (summary, error) {
	p, err := parsePlan(shown)
	if err != nil {
		return summary{}, err
	}
	return summarise(value.Digest{}, p, nil)
}

// listsOf works out a plan's lists without terraform-json, from the spelling of
// each change's actions.
func listsOf(t *testing.T, shown []byte) map[string][]resource {
	var p struct {
		Changes []struct {
			resource
			Mode     string `json:"mode"`
			Previous string `json:"previous_address"`
			Change   struct {
				Actions   []string `json:"actions"`
				Importing any      `json:"importing"`
			} `json:"change"`
		} `json:"resource_changes"`
		Actions []resource `json:"action_invocations"`
	}
	must.NoError(t, json.Unmarshal(shown, &p))
	names := map[string]string{
		"create": "creates", "update": "updates", "delete": "deletes", "forget": "forgets",
		"create delete": "replaces", "delete create": "replaces", "no-op": "", "read": "",
	}
	lists := map[string][]resource{"actions": p.Actions}
	for _, c := range p.Changes {
		name, known := names[strings.Join(c.Change.Actions, " ")]
		if !known {
			t.Fatalf("%s has the actions %q", c.Address, c.Change.Actions)
		}
		if c.Mode != "data" {
			lists[name] = append(lists[name], c.resource)
		}
		if c.Previous != "" {
			lists["moves"] = append(lists["moves"], resource{c.Previous + " to " + c.Address, c.Type})
		}
		if c.Change.Importing != nil {
			lists["imports"] = append(lists["imports"], c.resource)
		}
	}
	return lists
}

func TestSummaryOfRecordedPlans(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Data(t, "terraform-plans"), "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no plans: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			shown, err := os.ReadFile(file)
			must.NoError(t, err)
			s, err := summariseJSON(shown)
			must.NoError(t, err)
			want, changes := listsOf(t, shown), 0
			for name, got := range s.lists() {
				changes += len(want[name])
				if !slices.Equal(got, want[name]) {
					t.Errorf("%s: got %v, want %v", name, got, want[name])
				}
			}
			if s.Changes != changes {
				t.Errorf("got %d changes, want %d", s.Changes, changes)
			}
			// The schema has no room for an attribute's value.
			must.NoError(t, fits(t, summarySchema, s))
		})
	}
}

func planWith(actions string) []byte {
	return []byte(`{"format_version": "1.2", "resource_changes": [
		{"address": "a.b", "type": "a", "change": {"actions": [` + actions + `], "after": {"n": 1e999}}}]}`)
}

func TestSummaryOfEachAction(t *testing.T) {
	for actions, want := range map[string]string{
		`"no-op"`:            "",
		`"read"`:             "",
		`"forget"`:           "forgets a.b",
		`"create", "delete"`: "replaces a.b",
		`"delete", "create"`: "replaces a.b",
		`"forget", "create"`: "creates a.b, forgets a.b",
	} {
		if s, err := summariseJSON(planWith(actions)); err != nil || s.brief() != want {
			t.Errorf("%s: got %q, %v; want %q", actions, s.brief(), err, want)
		}
	}
}

func TestPlanThatIsNotUnderstood(t *testing.T) {
	for want, shown := range map[string][]byte{
		`action "melt" for a.b`:     planWith(`"create", "melt"`),
		"no action":                 planWith(""),
		"unsupported plan format":   []byte(`{"format_version": "2.0"}`),
		"format version is missing": []byte(`{}`),
	} {
		if _, err := summariseJSON(shown); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
