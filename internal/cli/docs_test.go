package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/internal/testing/manual"
)

var flagName = regexp.MustCompile(`--[a-z][a-z-]*`)

// documentedFlags gives the flags that the reference lists for a command, and whether it lists
// the command. A flag counts if it is in the command's synopsis, in the header above that, or
// in a table headed "Flag of COMMAND".
func documentedFlags(page *manual.Page, command string) (flags []string, listed bool) {
	synopsis := regexp.MustCompile(`(^|, )` + command + `($|[ ,])`)
	ownTable := regexp.MustCompile(`^Flag of (.* )?` + command + `\b`)
	for _, table := range page.Tables {
		header := table.Header[0]
		for _, row := range table.Rows {
			isSynopsis := strings.HasPrefix(header, "Command") && table.Header[1] != "Prints" && synopsis.MatchString(row[0])
			if isSynopsis || ownTable.MatchString(header) {
				flags, listed = append(flags, flagName.FindAllString(header+" "+row[0], -1)...), true
			}
		}
	}
	return flags, listed
}

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	page, root := manual.Read(t, "docs/reference/cli.md"), (&application{}).root()
	real := []string{"--help"}
	for _, cmd := range allCommands(root) {
		name := strings.TrimPrefix(cmd.CommandPath(), "pawl ")
		if cmd == root {
			name = "every command"
		} else if cmd.Hidden || cmd.Name() == "help" || cmd.Parent().Name() == "completion" {
			continue
		}
		documented, listed := documentedFlags(page, name)
		if !listed {
			t.Errorf("the reference lacks `pawl %s`", name)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			real = append(real, "--"+flag.Name)
			if !flag.Hidden && !slices.Contains(documented, "--"+flag.Name) {
				t.Errorf("the reference lacks --%s for %s", flag.Name, name)
			}
		})
	}
	for _, flag := range flagName.FindAllString(strings.Join(page.Code, " "), -1) {
		if !slices.Contains(real, flag) {
			t.Errorf("the reference has %s, which no command takes", flag)
		}
	}
}
