package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/text"
)

type checkJSON struct {
	Valid  bool              `json:"valid"`
	Errors document.Problems `json:"errors"`
	Name   string            `json:"name,omitzero"`
	Hash   string            `json:"hash,omitzero"`
}

func (a *app) checkCommand() *cobra.Command {
	return a.command("check FILE", "Check a machine, and report every error in it", func(_ context.Context, args []string) error {
		m, err := a.loadMachine(args[0])
		problems, _ := errors.AsType[document.Problems](err)
		switch {
		case err != nil && a.json:
			a.out.json(checkJSON{Errors: problems})
		case a.json:
			a.out.json(checkJSON{Valid: true, Name: m.Name, Hash: m.Hash.String()})
		case err == nil:
			a.out.linef("%s is valid: the machine %s, with %s and %s", args[0], m.Name, text.Count(len(m.States), "state"), text.Count(len(m.Tools), "tool"))
			a.out.linef("hash %s", m.Hash)
		}
		return err
	})
}

func (a *app) schemaCommand() *cobra.Command {
	return a.command("schema", "Print the JSON Schema of a machine file, for editors", func(context.Context, []string) error {
		a.out.write(machine.FileSchema)
		return nil
	})
}
