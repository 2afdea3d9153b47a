package tofu

import (
	"strings"
	"testing"
)

func TestOnlyAKnownEarlyStopDidNothing(t *testing.T) {
	failed := func(title string) string {
		return `{"type": "diagnostic", "diagnostic": {"severity": "error", "summary": "` + title + `"}}` + "\n"
	}
	stale := failed("Saved plan is stale")
	for _, c := range []struct {
		name, output string
		exit         int
		want         bool
	}{
		{"stale", `{"type": "version"}` + "\n" + stale, 1, true},
		{"locked", failed("Error acquiring the state lock"), 1, true},
		{"silent", "", 1, false},
		{"crashed", stale, 11, false},
		{"after progress", `{"type": "apply_start"}` + "\n" + stale, 1, false},
		{"with another error", stale + failed("Failed to save state"), 1, false},
		{"not all read", stale + strings.Repeat("x", maxLineBytes+1), 1, false},
	} {
		if got := readFailure("tofu apply", c.exit, strings.NewReader(c.output)).didNothing(); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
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
