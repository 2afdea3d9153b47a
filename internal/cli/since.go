package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/lang/machine"
)

// sinceFlag adds --since. Unless it is given, since stays zero.
func sinceFlag(cmd *cobra.Command, since *time.Time) {
	timeFlag(cmd, "since", "only runs started since", since)
}

func timeFlag(cmd *cobra.Command, name, picks string, into *time.Time) {
	cmd.Flags().Func(name, picks+" this `time`, such as 2030-01-31 or 2030-01-31T09:00:00Z, or this long ago, such as 7d", func(s string) (err error) {
		*into, err = machine.ParseTime(s, time.Now())
		return err
	})
}
