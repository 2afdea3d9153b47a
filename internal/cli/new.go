package cli

import (
	"bytes"
	"cmp"
	"context"
	"embed"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/lang/machine"
)

// starter has the files that `pawl new` writes, with a placeholder for the machine's name.
//
//go:embed starter
var starter embed.FS

const namePlaceholder = "NAME_OF_THE_MACHINE"

// newName matches a name that is also safe as a folder's.
var newName = lazy.Regexp(`^\pL[\pL\pN_-]{0,63}$`)

func (a *application) newCommand() *cobra.Command {
	return a.command("new NAME [DIR]", "Write a small machine to start from, with its tests", func(_ context.Context, args []string) error {
		name, dir := args[0], cmp.Or(args[1], args[0])
		if !newName().MatchString(name) {
			return usagef("a new machine's name is up to 64 letters, digits, - and _, and starts with a letter; its folder may follow, as in `pawl new expenses .`")
		}
		files, err := readFolder(starter, "starter")
		if err != nil {
			return err
		}
		files["machine.yaml"] = bytes.Replace(files["machine.yaml"], []byte(namePlaceholder), []byte(yamlText(name)), 1)
		// A copy beside the machine works offline, and is that of this very release.
		files["machine.schema.json"] = []byte(machine.FileSchema)
		written, kept, err := writeFiles(dir, files)
		if err != nil {
			return err
		}
		if a.json {
			a.out.json(map[string]any{"name": name, "dir": dir, "files": written, "kept": kept})
		} else {
			a.printWritten(dir, written, kept, "pawl check machine.yaml", "pawl test", "pawl run machine.yaml --input input.json")
		}
		return nil
	})
}

// yamlText quotes a word that YAML would read as something else, such as null.
func yamlText(word string) string {
	if n := document.YAML([]byte(word), &document.Report{}); n == nil || n.Scalar != word {
		return `"` + word + `"`
	}
	return word
}
