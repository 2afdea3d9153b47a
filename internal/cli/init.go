package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/data/document"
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
	return a.command("init [EXAMPLE] [DIR]", "List the examples, or write one's files", func(_ context.Context, args []string) error {
		name, dir := args[0], cmp.Or(args[1], args[0])
		if name == "" {
			return a.listExamples()
		} else if !slices.Contains(exampleNames(), name) {
			return usagef("there is no example %q%s", name, text.Hint(name, exampleNames()))
		}
		files, kept, err := writeExample(name, dir)
		if err != nil {
			return err
		}
		if a.json {
			a.out.json(map[string]any{"example": name, "dir": dir, "files": files, "kept": kept})
		} else if name == "coding" { // Its commands are for the project that is to be guarded.
			a.printWritten(".", files, kept, hookSetupCommands(dir)...)
		} else {
			a.printWritten(dir, files, kept, a.firstCommand(name, dir))
		}
		return nil
	})
}

func (a *application) listExamples() error {
	var rows [][]string
	var listed []map[string]string
	for _, name := range exampleNames() {
		data, err := examples.FS.ReadFile(name + "/machine.yaml")
		if err != nil {
			return err
		}
		report := &document.Report{File: name}
		description := strings.Join(strings.Fields(report.Text(document.YAML(data, report).Get("description"), "description")), " ")
		firstSentence, _, _ := strings.Cut(description, ". ")
		rows = append(rows, []string{name, strings.TrimSuffix(firstSentence, ".")})
		listed = append(listed, map[string]string{"name": name, "description": description})
	}
	if a.json {
		a.out.json(map[string]any{"examples": listed})
		return nil
	}
	a.out.table(rows)
	a.out.line("")
	a.out.line("`pawl init EXAMPLE` writes one. `pawl new NAME` starts a machine of your own.")
	return nil
}

func (a *application) printWritten(dir string, written, kept []string, next ...string) {
	for _, file := range written {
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
	for _, command := range next {
		a.out.line("  " + command)
	}
}

// firstCommand runs an example or, if its README has no run, is the first command there.
func (a *application) firstCommand(name, dir string) string {
	readme, _ := examples.FS.ReadFile(name + "/README.md")
	if _, block, _ := strings.Cut(string(readme), "```sh"); !strings.Contains(block, "pawl run ") {
		line, _, _ := strings.Cut(strings.TrimSpace(block), "\n")
		return strings.TrimSpace(line)
	}
	run := "pawl run machine.yaml --input input.json"
	if m, err := a.readMachine(filepath.Join(dir, "machine.yaml")); err != nil || len(m.Models(machine.Casting{})) > 0 {
		run += " --model script:script.jsonl"
	}
	return run
}

func writeExample(name, dir string) (written, kept []string, err error) {
	contents, err := readFolder(examples.FS, name)
	if err != nil {
		return nil, nil, err
	}
	return writeFiles(dir, contents)
}

// readFolder gives every file under a folder, by its path from there.
func readFolder(files fs.FS, folder string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	return contents, fs.WalkDir(files, folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[strings.TrimPrefix(path, folder+"/")], err = fs.ReadFile(files, path)
		}
		return err
	})
}

// writeFiles overwrites nothing. If a file other than a README is there with other
// contents, it writes nothing at all: the mixture might not work.
func writeFiles(dir string, files map[string][]byte) (written, kept []string, err error) {
	contents := map[string][]byte{}
	var clashes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		target := filepath.Join(dir, name)
		contents[target] = files[name]
		switch _, err := os.Lstat(target); {
		case errors.Is(err, fs.ErrNotExist):
			written = append(written, target)
		case err != nil:
			return nil, nil, &exitError{exitUsage, err}
		default:
			if there, _ := os.ReadFile(target); bytes.Equal(there, files[name]) || filepath.Base(name) == "README.md" {
				kept = append(kept, target)
			} else {
				clashes = append(clashes, target)
			}
		}
	}
	if len(clashes) > 0 {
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
