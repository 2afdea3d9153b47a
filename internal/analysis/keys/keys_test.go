package keys_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/analysis/keys/keystest"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/machine"
)

// schemaKeys lists the path of each property that a part of the file's schema allows.
func schemaKeys(root, part *document.Node, prefix string) (paths []string) {
	if part == nil {
		return nil
	}
	if ref := part.Get("$ref"); ref != nil {
		paths = schemaKeys(root, root.Find(strings.Split(ref.Scalar.(string), "/")[1:]), prefix)
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		if choices := part.Get(keyword); choices != nil {
			for _, choice := range choices.Items {
				paths = append(paths, schemaKeys(root, choice, prefix)...)
			}
		}
	}
	if properties := part.Get("properties"); properties != nil {
		for _, f := range properties.Fields {
			paths = append(append(paths, prefix+f.Key), schemaKeys(root, f.Value, prefix+f.Key+".")...)
		}
	}
	return slices.Concat(paths, schemaKeys(root, part.Get("items"), prefix+"*."), schemaKeys(root, part.Get("additionalProperties"), prefix+"*."))
}

// matchTable fails unless a file has exactly the table's keys.
func matchTable(t *testing.T, file string, paths []string) {
	t.Helper()
	for _, key := range keys.Table {
		if !slices.Contains(paths, key.Path) {
			t.Errorf("%s lacks the key %s", file, key.Path)
		}
	}
	for _, path := range paths {
		if !slices.ContainsFunc(keys.Table, func(key keys.Key) bool { return key.Path == path }) {
			t.Errorf("the table lacks %s, which %s has", path, file)
		}
	}
}

func TestTableHasTheKeysOfTheFileSchema(t *testing.T) {
	root := document.JSON([]byte(machine.FileSchema), &document.Report{})
	matchTable(t, "machine.schema.json", schemaKeys(root, root, ""))
}

func TestLoaderTakesEveryKeyOfTheTable(t *testing.T) {
	used := keystest.Used(t, keystest.Machine(t))
	used["include"] = true // The file has it, and no definition does.
	matchTable(t, "every_key.yaml", slices.Collect(maps.Keys(used)))
}

func TestLoaderTakesNoOtherKey(t *testing.T) {
	for path, definition := range keystest.WithUnlistedKey(t) {
		if _, err := machine.Pinned(definition); err == nil || !strings.Contains(err.Error(), "unknown key") {
			t.Errorf("with the key %s, loading gives: %v", path, err)
		}
	}
}

func TestEveryIrrelevantKeyHasAReason(t *testing.T) {
	for _, key := range keys.Table {
		if key.Diff == "" || key.Prover == "" || key.Simulator == "" {
			t.Errorf("%s has an empty column", key.Path)
		}
	}
}
