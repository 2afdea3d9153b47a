package diff

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/analysis/keys/keystest"
	"github.com/pawl/pawl/internal/data/value"
)

// Each edit is tried in both directions, so a key that is removed is also added.
func TestEveryKeyIsComparedAsTheTableSays(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads and compares hundreds of machines")
	}
	original, edits := keystest.Machine(t), keystest.Edits()
	for _, key := range keys.Table {
		handled := key.Diff == keys.Handled
		for _, edit := range edits {
			if edit.Key != key.Path {
				continue
			}
			for _, r := range []*Report{Machines(original, edit.Machine), Machines(edit.Machine, original)} {
				if (len(r.Changes) > 0) != handled {
					t.Errorf("the table says %q of %s, and when %s, the changes are:\n%s", key.Diff, key.Path, edit.What, lines(r))
				}
			}
		}
		if handled && !slices.ContainsFunc(edits, func(e keystest.Edit) bool { return e.Within(key) }) {
			t.Errorf("no edit of %s loads; give keystest another value for it", key.Path)
		}
	}
}

// The loader refuses such a key, so the test puts it straight into the definition, as a
// loader that had learnt a new key would.
func TestKeyThatTheTableLacksPermitsMore(t *testing.T) {
	original := keystest.Machine(t)
	for path, definition := range keystest.WithUnlistedKey(t) {
		edited := *original
		edited.Definition, edited.Hash = definition, value.Sum("test", definition)
		if got := lines(Machines(original, &edited)); !strings.Contains(got, "more machine: "+path+" is added") {
			t.Errorf("when %s is added, the changes are:\n%s", path, got)
		}
		if got := lines(Machines(&edited, original)); !strings.Contains(got, "more machine: "+path+" is removed") {
			t.Errorf("when %s is removed, the changes are:\n%s", path, got)
		}
	}
}
