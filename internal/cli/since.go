package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/lang/machine"
)

// sinceFlag adds --since. Unless it is given, since stays zero.
func sinceFlag(cmd *cobra.Command, since *time.Time) {
	cmd.Flags().Func("since", "only runs started since this `time`, such as 2030-01-31 or 2030-01-31T09:00:00Z, or this long ago, such as 7d", func(s string) (err error) {
		*since, err = parseSince(s, time.Now())
		return err
	})
}

// parseSince reads a time, in now's zone unless it has one, or a length of time before now.
func parseSince(s string, now time.Time) (time.Time, error) {
	if ago, ok := machine.ParseDuration(s); ok {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, s, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("write a time, such as 2030-01-31, '2030-01-31 09:00' or 2030-01-31T09:00:00Z, or a length of time up to 3650d, such as 90m or 7d")
}
