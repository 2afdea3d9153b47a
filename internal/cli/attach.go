package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/runner"
)

// fileFlags say which of this host's files go into a value. A path that the value itself
// gives is opened only under --files, since the value may have come from anyone.
type fileFlags struct {
	attach []string
	dir    string
}

func (f *fileFlags) add(cmd *cobra.Command, what string) {
	cmd.Flags().StringArrayVar(&f.attach, "attach", nil, "put a PDF or an image in the "+what+", as `FIELD=PATH`; FIELD[]=PATH adds one to a list")
}

func (f *fileFlags) given() bool { return len(f.attach) > 0 || f.dir != "" }

// load is loadValue with the files put in. With no name it starts from {}.
func (f *fileFlags) load(name string, fits *schema.Schema) (v any, err error) {
	if v = (map[string]any{}); name != "" {
		if v, err = loadValue(name, nil); err != nil {
			return nil, err
		}
	}
	if v, err = f.putIn(v, fits); err != nil {
		return nil, err
	}
	if err := intake.Check(fits, v); err != nil {
		return nil, usagef("the input does not fit the machine's schema: %w", err)
	}
	return v, nil
}

func (f *fileFlags) putIn(v any, fits *schema.Schema) (_ any, err error) {
	if f.dir != "" {
		if v, err = intake.OpenPaths(fits, v, f.dir); err != nil {
			return nil, usagef("--files: %w", err)
		}
	}
	for _, assignment := range f.attach {
		field, path, assigned := strings.Cut(assignment, "=")
		if !assigned || field == "" {
			return nil, usagef("--attach takes FIELD=PATH, such as invoice=%s", assignment)
		}
		attached, err := intake.OpenPath(path)
		if err != nil {
			return nil, usagef("%s can't be attached: %w", path, err)
		}
		v = putAt(v, strings.Split(strings.TrimPrefix(field, "input."), "."), attached)
	}
	return v, nil
}

// putAt gives v with an item at a path of fields. A last field that ends in [] is a list, which gains the item.
func putAt(v any, path []string, item any) any {
	if len(path) == 0 {
		return item
	}
	object, _ := v.(map[string]any)
	field, isList := strings.CutSuffix(path[0], "[]")
	if item = putAt(object[field], path[1:], item); isList {
		list, _ := object[field].([]any)
		item = append(list, item)
	}
	if object == nil {
		object = map[string]any{}
	}
	object[field] = item
	return object
}

// loadLines is the package's loadLines for a batch whose lines may name files.
func (f *fileFlags) loadLines(name string, fits *schema.Schema) ([][]byte, error) {
	if !f.given() {
		return loadLines(name, fits)
	}
	lines, err := loadLines(name, nil)
	for i := 0; i < len(lines) && err == nil; i++ {
		v, _ := value.Parse(lines[i]) // loadLines has checked it.
		if v, err = f.putIn(v, fits); err == nil {
			err = intake.Check(fits, v)
		}
		if err != nil {
			err = usagef("input %d: %w", i+1, err)
		}
	}
	return lines, err
}

func (a *application) fileCommand() *cobra.Command {
	return a.command("file RUN [FILE]", "List a run's images and PDFs, or write one to standard output", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			run, err := r.Load(ctx, id, nil)
			if err != nil {
				return err
			}
			if args[1] == "" {
				a.listFiles(run)
				return nil
			}
			f, err := run.FindFile(args[1])
			if errors.Is(err, journal.ErrNotFound) {
				return usagef("the run has no file %q; `%s` lists them", args[1], a.hint("file", string(id)))
			} else if a.out.terminal {
				return usagef("a file is not for a terminal; add > %s", f.Name())
			}
			return run.CopyFile(ctx, a.out.file, f)
		})
	})
}

func (a *application) listFiles(run *runner.Run) {
	if a.json {
		a.out.json(map[string]any{"files": run.Files()})
		return
	}
	for _, f := range run.Files() {
		a.out.line(f.String())
	}
}
