package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

const maxCompletions = 50

// complete offers values for the argument that a command's usage calls word.
func (a *application) complete(ctx context.Context, word string, before []string) (offers []string, _ cobra.ShellCompDirective) {
	switch word {
	case "FILE", "FILE...", "OLD", "NEW", "MACHINE":
		return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
	case "TRANSCRIPTS", "[PATH...]":
		return nil, cobra.ShellCompDirectiveDefault
	case "[DIR]":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "[EXAMPLE]":
		return exampleNames(), cobra.ShellCompDirectiveNoFileComp
	case "RUN", "[RUN]":
		runs, _ := a.listRuns(ctx, runner.Search{Filter: journal.Filter{Limit: maxCompletions}})
		for _, run := range runs {
			offers = append(offers, cobra.CompletionWithDesc(string(run.Run), run.Machine+", "+run.Status))
		}
	default:
		if len(before) == 0 { // The argument is not a part of a run.
			break
		}
		// A run that can't be read has nothing to offer.
		_ = a.withRun(ctx, before[0], func(r *runner.Runner, id journal.RunID) error {
			run, err := r.Load(ctx, id, nil)
			if err != nil {
				return err
			} else if word == "NAME" {
				offers = slices.Sorted(maps.Keys(run.Machine().Signals))
				return nil
			}
			for _, w := range run.View().Waiting {
				if w.Tool != "" {
					offers = append(offers, cobra.CompletionWithDesc(w.ID, w.Tool))
				}
			}
			return nil
		})
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// addCompletion adds cobra's command, and makes an unknown shell an error. Left
// alone, it prints help where a script is expected, and exits 0.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}
