package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/probe"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/runner"
)

type exprFlags struct {
	machine, input, tool string
	set                  []string
	now                  time.Time
	who                  identity

	run  string
	at   int64
	call int
	full bool
}

func (a *application) exprCommand() *cobra.Command {
	f := exprFlags{now: time.Now()}
	var cmd *cobra.Command
	cmd = a.command("expr EXPRESSION", "Evaluate an expression on given values or a stored run, and show its parts", func(ctx context.Context, args []string) error {
		place := probe.Place{Call: f.call}
		if cmd.Flags().Changed("at") {
			place.Record = &f.at
		}
		return a.expr(ctx, args[0], place, &f)
	})
	flags := cmd.Flags()
	flags.StringVar(&f.input, "input", "", "what it reads as input: a JSON or YAML `file`, a JSON object, or - for JSON on standard input")
	flags.StringArrayVar(&f.set, "set", nil, "give a name a value, as `NAME=VALUE` in YAML or JSON, such as args.cents=500; may be repeated")
	flags.StringVar(&f.machine, "machine", "", "use the types, lets and starting data of the machine in this `file`")
	flags.StringVar(&f.tool, "tool", "", "what it reads as tool: the `name` of the tool that args are for")
	flags.TimeVar(&f.now, "now", f.now, []string{time.RFC3339}, "the `time` that it reads as now, such as 2030-01-31T09:00:00Z")
	flags.Lookup("now").DefValue = "the present"
	f.who.flags(cmd)
	flags.StringVar(&f.run, "run", "", "evaluate it on the stored run with this `id`")
	flags.Int64Var(&f.at, "at", 0, "with --run, the record's `number`, as show gives it (default: the latest)")
	flags.IntVar(&f.call, "call", 0, "with --run, which of the record's calls gives tool and args: a `number` from 1")
	flags.BoolVar(&f.full, "full", false, fmt.Sprintf("give the whole value of each part, not its first %d characters", liveChars))
	for _, name := range []string{"input", "set", "machine", "tool", "now", "as", "role"} {
		cmd.MarkFlagsMutuallyExclusive("run", name)
	}
	return cmd
}

func (a *application) expr(ctx context.Context, source string, place probe.Place, f *exprFlags) (err error) {
	var result *probe.Result
	switch {
	case f.run != "":
		err = a.withRun(ctx, f.run, func(r *runner.Runner, id journal.RunID) (err error) {
			result, err = probe.OnRun(ctx, r, id, place, source)
			return err
		})
	case place != probe.Place{}:
		return usagef("--at and --call are places in a stored run; name one with --run")
	default:
		result, err = a.exprOnValues(source, f)
	}
	if errors.Is(err, journal.ErrErased) {
		return fmt.Errorf("the run %s has been erased, so it has no values to read", f.run)
	} else if err != nil {
		return err
	}
	if a.json {
		a.out.json(result)
	} else {
		a.printProbe(result, f.full)
	}
	if result.Error != "" {
		return fmt.Errorf("it can't be evaluated: %s", result.Error)
	}
	return nil
}

// blankMachine stands in where none is named. It has no names of its own.
const blankMachine = `{pawl: 1, name: blank, start: done, states: {done: {end: success}}}`

func (a *application) exprOnValues(source string, f *exprFlags) (*probe.Result, error) {
	m, err := machine.Open("blank.yaml", func(string) ([]byte, error) { return []byte(blankMachine), nil }, nil)
	if f.machine != "" {
		m, err = a.readMachine(f.machine)
	}
	if err != nil {
		return nil, err
	} else if names := slices.Collect(maps.Keys(m.Tools)); f.machine != "" && f.tool != "" && m.Tools[f.tool] == nil {
		return nil, usagef("the machine has no tool %q%s", f.tool, text.Hint(f.tool, names))
	}
	var input any = map[string]any{}
	if f.input != "" {
		if input, err = loadValue(f.input, m.Input); err != nil {
			return nil, err
		}
	}
	taken, _ := intake.Take(m.Input, input) // loadValue has checked it.
	atStart := core.Suppose(m, taken.Value, f.who.person(), f.now.UnixMilli()).Vars(nil, nil)
	given := map[string]any{"args": map[string]any{}, "tool": f.tool}
	vars := func(name string) any {
		if v, set := given[name]; set {
			return v
		}
		return atStart(name)
	}
	for _, assignment := range f.set {
		name, v, err := parseAssignment(assignment)
		if err != nil {
			return nil, err
		}
		given[name] = value.Merge(vars(name), v)
	}
	// With no machine to say what a name holds, it may hold anything.
	untyped := map[string]*schema.Shape{}
	for _, name := range expr.Names {
		if _, set := given[name]; set && f.machine == "" || set && slices.Contains(namesOfOnePlace, name) {
			untyped[name] = nil
		}
	}
	return probe.Evaluate(source, func(report *document.Report) *expr.Scope {
		return m.CallScope(m.Tools[f.tool], report).With(untyped)
	}, vars)
}

// namesOfOnePlace are those that only `each` or `failed_if` offers.
var namesOfOnePlace = []string{"item", "exit", "status", "is_error", "result"}

// parseAssignment reads a.b=1 as the name a, with the value {b: 1}.
func parseAssignment(assignment string) (name string, v any, err error) {
	place, written, found := strings.Cut(assignment, "=")
	path := strings.Split(strings.TrimSpace(place), ".")
	switch name = path[0]; {
	case !found || slices.Contains(path, "") || strings.TrimSpace(written) == "":
		return "", nil, usagef("--set takes NAME=VALUE, such as args.cents=500, and not %q", assignment)
	case name == "now":
		return "", nil, usagef("set the time with --now")
	case !slices.Contains(expr.Names, name):
		return "", nil, usagef("expressions have no name %q%s", name, text.Hint(name, expr.Names))
	}
	report := &document.Report{File: "--set " + place}
	root := document.YAML([]byte(written), report)
	if err := report.Err(); err != nil {
		return "", nil, err
	}
	v = root.Value()
	for _, field := range slices.Backward(path[1:]) {
		v = map[string]any{field: v}
	}
	return name, v, nil
}

// printProbe gives the value alone on the first line, for a script to read.
func (a *application) printProbe(result *probe.Result, full bool) {
	most := liveChars
	if full {
		most = 0
	}
	if result.Error == "" {
		a.out.write(inertJSON(value.Canonical(result.Value)) + "\n")
	}
	for _, part := range result.Parts {
		a.out.line("  " + part.Describe(most))
	}
	if result.Record == nil {
		return
	}
	where := fmt.Sprintf("That is after record %d", *result.Record)
	if c := result.Call; c != nil {
		if c.AtGate {
			where = fmt.Sprintf("That is at the gate in record %d", *result.Record)
		}
		where += fmt.Sprintf(", for %s %s", c.Tool, text.Clip(string(value.Canonical(c.Args)), liveChars))
		if c.Of > 1 {
			where += fmt.Sprintf(": call %d of %d, and --call picks another", c.Number, c.Of)
		}
	}
	a.err.spans(span{faint, where + "."})
}
