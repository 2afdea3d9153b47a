package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

func exampleNames() (names []string) {
	entries, _ := examples.FS.ReadDir(".")
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (a *application) initCommand() *cobra.Command {
	short := "Write an example's files: " + strings.Join(exampleNames(), ", ")
	return a.command("init EXAMPLE [DIR]", short, func(_ context.Context, args []string) error {
		name, dir := args[0], cmp.Or(args[1], args[0])
		if !slices.Contains(exampleNames(), name) {
			return usagef("there is no example %q%s", name, text.Hint(name, exampleNames()))
		}
		files, kept, err := writeExample(name, dir)
		if err != nil {
			return err
		}
		if a.json {
			a.out.json(map[string]any{"example": name, "dir": dir, "files": files, "kept": kept})
			return nil
		}
		for _, file := range files {
			a.out.line("wrote " + file)
		}
		for _, file := range kept {
			a.out.linef("kept %s, which was there already", file)
		}
		a.out.line("")
		a.out.line("Next:")
		if filepath.Clean(dir) != "." {
			a.out.line("  cd " + shellWord(dir))
		}
		a.out.line("  " + a.firstCommand(name, dir))
		return nil
	})
}

// firstCommand runs an example or, if its README starts with an audit, is that audit.
func (a *application) firstCommand(name, dir string) string {
	readme, _ := examples.FS.ReadFile(name + "/README.md")
	if _, block, _ := strings.Cut(string(readme), "```sh"); strings.HasPrefix(strings.TrimSpace(block), "pawl audit ") {
		line, _, _ := strings.Cut(strings.TrimSpace(block), "\n")
		return strings.TrimSpace(line)
	}
	run := "pawl run machine.yaml --input input.json"
	if m, err := a.readMachine(filepath.Join(dir, "machine.yaml")); err != nil || len(m.Models(machine.Casting{})) > 0 {
		run += " --model script:script.jsonl"
	}
	return run
}

// writeExample overwrites nothing. If a file that the example needs is there
// with other contents, it writes nothing at all: the mixture might not work.
func writeExample(name, dir string) (written, kept []string, err error) {
	contents := map[string][]byte{}
	var clashes []string
	err = fs.WalkDir(examples.FS, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := filepath.Join(dir, strings.TrimPrefix(path, name))
		if contents[target], err = examples.FS.ReadFile(path); err != nil {
			return err
		}
		switch _, err := os.Lstat(target); {
		case errors.Is(err, fs.ErrNotExist):
			written = append(written, target)
		case err != nil:
			return &exitError{exitUsage, err}
		default:
			if there, _ := os.ReadFile(target); bytes.Equal(there, contents[target]) || entry.Name() == "README.md" {
				kept = append(kept, target)
			} else {
				clashes = append(clashes, target)
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	} else if len(clashes) > 0 {
		return nil, nil, usagef("nothing was written, because it would overwrite %s; choose another folder", strings.Join(clashes, ", "))
	}
	for _, target := range written {
		if err := createFile(target, contents[target]); err != nil {
			return nil, nil, err
		}
	}
	return written, kept, nil
}

func createFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
