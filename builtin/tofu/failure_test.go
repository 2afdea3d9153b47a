package tofu

import (
	"strings"
	"testing"
)

func TestWhatProvesThatAnApplyDidNothing(t *testing.T) {
	failed := func(title string) string {
		return `{"type": "diagnostic", "diagnostic": {"severity": "error", "summary": "` + title + `"}}` + "\n"
	}
	const version, waited = `{"type": "version"}` + "\n", `{"type": "state_lock_acquire"}` + "\n"
	stale, other := failed("Saved plan is stale"), failed("Inconsistent dependency lock file")
	for _, c := range []struct {
		name, output string
		exit         int
		// Each of these says whether it is proof when the state is so.
		unchanged, changed, unreadable bool
	}{
		{"stale", version + stale, 1, true, false, true},
		{"stale after another's lock", version + waited + stale, 1, true, true, true},
		{"locked", version + waited + failed("Error acquiring the state lock"), 1, true, true, true},
		{"another error", version + waited + other, 1, true, false, false},
		{"another error, with its events lost", "Error: it broke\n", 1, false, false, false},
		{"silent", version, 1, false, false, false},
		{"killed", version + stale, 137, false, false, false},
		{"after progress", version + `{"type": "apply_start"}` + "\n" + stale, 1, false, false, false},
		{"after an event of a later tofu", version + `{"type": "melt_start"}` + "\n" + stale, 1, false, false, false},
		{"after a write that may yet land", version + failed("Failed to save state"), 1, false, false, false},
		{"not all read", version + stale + strings.Repeat("x", maxLineBytes+1), 1, false, false, false},
	} {
		f := readFailure("tofu apply", c.exit, strings.NewReader(c.output))
		got := [...]bool{f.didNothing(stateUnchanged), f.didNothing(stateChanged), f.didNothing(stateUnreadable)}
		if want := [...]bool{c.unchanged, c.changed, c.unreadable}; got != want {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}

func TestErrorsDoNotQuoteASensitiveVariable(t *testing.T) {
	for _, config := range []string{`
variable "password" {
  sensitive = true
  validation {
    condition     = length(var.password) > 8
    error_message = "${var.password} is too short."
  }
}`, `
variable "password" { sensitive = true }
resource "terraform_data" "db" { input = tonumber(nonsensitive(var.password)) }
`} {
		eachProgram(t, config, func(p *project) {
			if _, err := p.tryPlan("apply", object{"password": "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
				p.Errorf("got %v", err)
			}
		})
	}
}

func TestWarningAboutTheCLIConfigurationIsNoFailure(t *testing.T) {
	eachProgram(t, service, func(p *project) {
		p.env = append(p.env, "TF_CLI_CONFIG_FILE="+p.path("missing.tfrc"))
		p.deploy("apply", nil, "creates terraform_data.service")
	})
}
