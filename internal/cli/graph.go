package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/analysis/graph"
	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

var (
	formats    = map[string]func(graph.Graph) string{"mermaid": graph.Mermaid, "dot": graph.DOT, "svg": graph.SVG}
	extensions = map[string]string{".dot": "dot", ".gv": "dot", ".svg": "svg"}
)

func (a *application) graphCommand() *cobra.Command {
	var format, output, claim string
	names := slices.Sorted(maps.Keys(formats))
	cmd := a.command("graph FILE", "Draw a machine as Mermaid, DOT or SVG", func(_ context.Context, args []string) error {
		format := strings.ToLower(cmp.Or(format, extensions[strings.ToLower(filepath.Ext(output))], "mermaid"))
		draw := formats[format]
		if draw == nil {
			return usagef("there is no format %q%s", format, text.Hint(format, names))
		}
		m, err := a.readMachine(args[0])
		if err != nil {
			return err
		}
		g := graph.Of(m)
		if claim != "" {
			if err := a.markClaim(&g, m, claim); err != nil {
				return err
			}
		}
		switch drawing := draw(g); {
		case output != "":
			err = os.WriteFile(output, []byte(drawing), 0o644)
			if err == nil && a.json {
				a.out.json(map[string]string{"format": format, "output": output})
			}
		case a.json:
			a.out.json(map[string]string{"format": format, "graph": drawing})
		default:
			a.out.write(drawing)
		}
		return err
	})
	cmd.Flags().StringVar(&format, "format", "", "`mermaid`, dot or svg (default: by the extension of --output, or mermaid)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`")
	cmd.Flags().StringVar(&claim, "claim", "", "highlight the path that breaks the claim with this `name`")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *application) markClaim(g *graph.Graph, m *machine.Machine, name string) error {
	var names []string
	for _, c := range m.Claims {
		names = append(names, c.Name)
	}
	for _, v := range prove.New(m).Claims() {
		switch {
		case v.Name != name:
			continue
		case !slices.Contains(names, name):
			return usagef("%s is a child's claim; draw that machine's own file", name)
		case v.Holds:
			a.err.linef("pawl: the claim %s is proved, so there is no path to highlight", name)
		}
		if i := slices.IndexFunc(v.Path, func(state string) bool { return m.States[state] == nil }); i > 0 {
			const mostShown = 40
			a.err.linef("pawl: from %s the path goes into a child, whose states are not drawn; the whole path is %s", v.Path[i-1], text.Path(v.Path, mostShown))
		}
		g.Mark(v.Path)
		return nil
	}
	return usagef("there is no claim %q%s", name, text.Hint(name, names))
}
