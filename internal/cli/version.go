package cli

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in a release archive.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func (a *application) versionCommand() *cobra.Command {
	return a.command("version", "Print pawl's version", func(context.Context, []string) error {
		if a.json {
			a.out.json(map[string]string{"version": version()})
		} else {
			a.out.line("pawl version " + version())
		}
		return nil
	})
}
