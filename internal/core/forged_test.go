package core_test

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var forgeries = flag.Int("forgeries", 200, "how many times to forge each run of the transcripts")

// Whoever can write to a store can change a record and mend its chain. Only `verify` and
// `replay` find that out, but it must not crash a process that serves other runs too.
func TestForgedRecordsCrashNothing(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	random := rand.New(rand.NewPCG(1, uint64(*forgeries)))
	random.Shuffle(len(files), reflect.Swapper(files))
	var tried, refused int
	var seen []core.Event
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		m := loadFamily(t, archive.Files)
		for _, run := range archive.Files[1:] {
			if strings.HasSuffix(run.Name, ".yaml") {
				continue
			}
			root := newWorld(t, m)
			play(root, string(run.Data))
			for range testenv.Rounds(*forgeries) {
				w := root.worlds[random.IntN(len(root.worlds))]
				if entries := forge(t, w, &seen, random); len(entries) > 0 {
					if tried++; !takesUp(t, core.New(w.m), entries) {
						refused++
					}
				}
			}
		}
	}
	if t.Logf("%d of %d were refused", refused, tried); refused == 0 || refused == tried {
		t.Error("that shows nothing")
	}
}

// forge gives a run's entries with one or two changes, each made of other parts of the
// run, or of an event that was seen in another.
func forge(t *testing.T, w *world, seen *[]core.Event, random *rand.Rand) (entries []*core.Entry) {
	var events []core.Event
	for _, record := range w.records {
		entry, err := core.Decode(record)
		if err != nil {
			t.Fatal(err)
		}
		entries, events = append(entries, entry), append(events, entry.Events...)
	}
	graft := func(to, from any) {
		for {
			field := random.IntN(reflect.TypeOf(to).Elem().NumField())
			a, b := reflect.ValueOf(to).Elem().Field(field), reflect.ValueOf(from).Field(field)
			if !a.IsZero() || !b.IsZero() {
				a.Set(b)
				return
			}
		}
	}
	for n := random.IntN(2); n >= 0 && len(entries) > 0; n-- {
		at := random.IntN(len(entries))
		e, other := entries[at], events[random.IntN(len(events))]
		if *seen = append(*seen, other); random.IntN(3) == 0 {
			other = (*seen)[random.IntN(len(*seen))]
		}
		switch i, how := random.IntN(max(len(e.Events), 1)), random.IntN(8); {
		case how == 0 || len(e.Events) == 0:
			entries = slices.Delete(entries, at, at+1)
		case how == 1:
			e.Events = slices.Delete(e.Events, i, i+1)
		case how == 2:
			e.Events = e.Events[:i]
		case how == 3:
			e.Events = slices.Insert(e.Events, i, other)
		case how == 4:
			graft(&e.Input, entries[random.IntN(len(entries))].Input)
		case how == 5:
			e.Events[i].Kind = other.Kind
		default:
			graft(&e.Events[i], other)
		}
		if n == 0 && random.IntN(2) == 0 {
			entries = entries[:min(at+1, len(entries))]
		}
	}
	return entries
}

// takesUp restores a run, and does with it what a server would. It reports whether that was let.
func takesUp(t *testing.T, r *core.Run, entries []*core.Entry) bool {
	defer func() {
		if p := recover(); p != nil {
			t.Errorf("%v\n%s\n%s", p, value.Canonical(entries), debug.Stack())
		}
	}()
	look := func() {
		r.Report(value.Digest{})
		_, _, _, _, _, _ = r.View(), r.NeedsPerson(), r.Approving(), r.Children(), r.Wake(0), r.Grants(epoch)
	}
	for _, e := range entries {
		if r.Restore(e) != nil {
			return false
		}
		look()
	}
	const day = 24 * 60 * 60 * 1000
	for _, in := range []core.Input{{Kind: core.InputResume}, {Kind: core.InputTick, At: epoch + day}, {Kind: core.InputCancel, By: &core.Person{ID: "ann"}}} {
		if _, err := r.Step(in, core.Facts{}); err == nil {
			look()
		}
	}
	return true
}
