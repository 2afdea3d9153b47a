package footprint

import (
	"maps"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// Argument is the argument under which a tool is given its call's footprint.
	Argument = "does"
	// OtherTool takes the calls of tools that a machine does not declare, as {tool, input}.
	OtherTool = "other"

	digestDomain = "pawl/hook-arguments/1"
)

// Wanted reports whether a tool's schema asks for footprints.
func Wanted(t *machine.Tool) bool {
	if t == nil || t.Args.Shape() == nil {
		return false
	}
	_, listed := t.Args.Shape().Fields[Argument]
	return listed
}

// Add gives the arguments to put to the gate. A tool that wants a footprint gets it in place of
// the arguments that its schema leaves out, which keeps the contents of files from the journal.
// A digest of them all goes with it, and the folder, so that an approval still covers one exact call.
func Add(t *machine.Tool, args map[string]any, place Place) map[string]any {
	if !Wanted(t) {
		return args
	}
	name, input := t.Name, args
	if t.Name == OtherTool {
		name, _ = args["tool"].(string)
		input, _ = args["input"].(map[string]any)
	}
	does := Of(name, input, place).value()
	does["digest"] = value.Sum(digestDomain, value.Canonical(args)).String()
	does["folder"] = place.Dir
	kept := map[string]any{}
	maps.Copy(kept, args)
	maps.DeleteFunc(kept, func(name string, _ any) bool {
		_, readable := t.Args.Shape().Field(name)
		return !readable
	})
	kept[Argument] = does
	return kept
}

func (f Footprint) value() map[string]any {
	list := func(texts []string) []any {
		items := make([]any, len(texts))
		for i, text := range texts {
			items[i] = text
		}
		return items
	}
	runs := make([]any, len(f.Runs))
	for i, words := range f.Runs {
		runs[i] = list(words)
	}
	return map[string]any{
		"reads": list(f.Reads), "writes": list(f.Writes), "deletes": list(f.Deletes), "runs": runs,
		"destroys": list(f.Destroys), "tampers": list(f.Tampers), "doubts": list(f.Doubts),
	}
}

// Input is the input of a session's run.
func (p Place) Input() any { return map[string]any{"workspace": p.Workspace, "home": p.Home} }

// PlaceOf gives the top of the workspace that a run's input names.
func PlaceOf(input any) Place {
	fields, _ := input.(map[string]any)
	workspace, _ := fields["workspace"].(string)
	home, _ := fields["home"].(string)
	return Place{Dir: workspace, Workspace: workspace, Home: home}
}
