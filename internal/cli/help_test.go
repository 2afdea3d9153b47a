package cli

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, below := range cmd.Commands() {
		all = append(all, allCommands(below)...)
	}
	return all
}

var exampleWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// exampleArgs gives the arguments that a line passes to pawl, and false if it does not run pawl.
func exampleArgs(line string) ([]string, bool) {
	words := exampleWord.FindAllString(line, -1)
	start := slices.Index(words, "pawl")
	if start < 0 || words[0] == "#" {
		return nil, false
	}
	var args []string
	for _, word := range words[start+1:] {
		if slices.Contains([]string{">", ">>", "<", "|", "&&", "#"}, word) {
			break
		}
		args = append(args, strings.Trim(word, `'"`))
	}
	return args, true
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var paths []string
	for _, cmd := range allCommands((&application{}).root()) {
		path, shown := cmd.CommandPath(), false
		paths = append(paths, path)
		for line := range strings.Lines(cmd.Example) {
			args, runsPawl := exampleArgs(line)
			if !runsPawl {
				continue
			}
			// Parsing sets flags, so each line has commands of its own.
			found, rest, err := (&application{}).root().Find(args)
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err == nil {
				err = found.ValidateFlagGroups()
			}
			if err != nil {
				t.Errorf("the example `%s` does not parse: %v", strings.TrimSpace(line), err)
			}
			shown = shown || strings.HasPrefix(found.CommandPath()+" ", path+" ")
		}
		if !shown && !cmd.Hidden {
			t.Errorf("`%s --help` has no example of it; add one to usageExamples", path)
		}
	}
	for path := range usageExamples {
		if !slices.Contains(paths, path) {
			t.Errorf("there are examples for `%s`, which is no command", path)
		}
	}
}

func TestUnknownCommandSuggestsTheNearest(t *testing.T) {
	for line, want := range map[string]string{
		"chekc machine.yaml":             `unknown command "chekc" for "pawl"; did you mean "check"?`,
		"rnu machine.yaml --input x":     `did you mean "run"?`,
		"--json aprove first":            `did you mean "approve"?`,
		"token craete ada --role reader": `unknown command "craete" for "pawl token"; did you mean "create"?`,
		"token remove ada":               `did you mean "revoke"?`,
		"help shwo":                      `did you mean "show"?`,
		"completion tcsh":                `unknown command "tcsh"`,
	} {
		root := (&application{}).root()
		root.SetArgs(strings.Fields(line))
		root.SetOut(io.Discard)
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("`pawl %s` gave %v, want %s", line, err, want)
		}
	}
}
