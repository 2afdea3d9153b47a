package evidence_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// samples gives files that verify: one run, a tree, and erased trees.
func samples(t *testing.T) map[string]string {
	w := newWorld(t)
	w.run("note.yaml", "one", "Ada Example", 1, core.Succeeded)
	w.run("claim.yaml", "tree", "Bo Example", large+1, core.Waiting)
	w.approve("tree")
	w.run("claim.yaml", "open", "Bo Example", large+1, core.Waiting)
	files := map[string]string{"one": w.export("one"), "tree": w.export("tree")}
	w.erase("Bo Example")
	files["erased"], files["erased while open"] = w.export("tree"), w.export("open")
	for name, file := range files {
		if !passes(t, file) {
			t.Fatalf("%s does not verify", name)
		}
	}
	return files
}

func passes(t *testing.T, file string) bool {
	v := verify(t, file)
	return v.Valid && v.Complete
}

func TestNoLineCanBeDroppedRepeatedOrMoved(t *testing.T) {
	for name, file := range samples(t) {
		lines := slices.Collect(strings.Lines(file))
		for i := range lines {
			next, last := slices.Clone(lines), slices.Clone(lines)
			j, k := (i+1)%len(lines), (i+len(lines)/2)%len(lines)
			next[i], next[j] = next[j], next[i]
			last[i], last[k] = last[k], last[i]
			for how, changed := range map[string][]string{
				"dropped":  slices.Delete(slices.Clone(lines), i, i+1),
				"repeated": slices.Insert(slices.Clone(lines), i, lines[i]),
				"swapped":  next, "swapped afar": last,
				"cut off":    lines[:i],
				"cut in two": append(lines[:i:i], lines[i][:len(lines[i])/2]),
			} {
				if passes(t, strings.Join(changed, "")) {
					t.Errorf("%s verifies with line %d %s", name, i+1, how)
				}
			}
		}
	}
}

// Each byte of the small file is changed, and a seeded sample of the others'.
func TestNoByteCanBeChanged(t *testing.T) {
	testenv.Slow(t)
	random := rand.New(rand.NewPCG(1, 2))
	for name, file := range samples(t) {
		places := random.Perm(len(file))
		if name != "one" {
			places = places[:150]
		}
		for _, i := range places {
			changed := []byte(file)
			changed[i] ^= []byte{0x01, 0x20}[random.IntN(2)] // another digit, or the other case
			v := verify(t, string(changed))
			if line := 1 + strings.Count(file[:i], "\n"); v.Valid || line > 1 && v.Line != line {
				t.Fatalf("%s, changed on line %d after %q: %v on line %d", name, line, file[max(i-40, 0):i], v.Problem, v.Line)
			}
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	files := samples(t)
	one := files["one"]
	for reason, file := range map[string]string{
		"the file is empty":             "\n",
		`unknown field "note"`:          strings.Replace(one, `"seq":1,`, `"seq":1,"note":"",`, 1),
		"not as pawl writes it":         strings.Replace(one, `"seq":1,`, `"seq":1,"seal":null,`, 1),
		"upgrade pawl":                  strings.Replace(one, `"evidence":1`, `"evidence":2,"new":1`, 1),
		"not the one that it is pinned": strings.Replace(one, "Write a note", "Write no note", 1),
		"no signed erasure accounts":    regexp.MustCompile(`,"salt":.*`).ReplaceAllString(one, "}"),
		"its payload is missing":        regexp.MustCompile(`("seq":1,.*),"salt":.*`).ReplaceAllString(one, "$1}"),
		"signature of its erasure":      strings.Replace(files["erased"], `"by":"clerk"`, `"by":"other"`, 1),
		"no parent started":             files["tree"] + one[strings.Index(one, "\n")+1:],
	} {
		t.Run(reason, func(t *testing.T) { refused(t, verify(t, file), reason) })
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	file := samples(t)["tree"]
	is(t, verify(t, "\ufeff"+strings.ReplaceAll(file, "\n", " \r\n\r\n")), sound)
	is(t, verify(t, strings.TrimSpace(file)), sound)
}

func TestOnlyPinnedKeysCount(t *testing.T) {
	other := journal.PublicKeyOf(otherKey)
	for name, file := range samples(t) {
		if v := verify(t, file); v.Pinned || !slices.Equal(v.Signers, []journal.PublicKey{ours}) || !verify(t, file, other, ours).Pinned {
			t.Errorf("%s: %+v", name, v)
		}
		refused(t, verify(t, file, other), "signed by another key, "+ours.String())
	}
}

func TestAReaderThatFailsGivesNoVerdict(t *testing.T) {
	file, failure := samples(t)["one"], errors.New("the disk failed")
	if _, err := evidence.Verify(t.Context(), io.MultiReader(strings.NewReader(file[:len(file)-9]), iotest.ErrReader(failure))); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
}

// The time for each record should not grow with their number.
func BenchmarkVerify(b *testing.B) {
	for _, n := range []int64{1000, 10000} {
		w := newWorld(b)
		w.run("count.yaml", "long", "Ada Example", n, core.Succeeded)
		file := w.export("long")
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				is(b, verify(b, file), sound)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(int64(b.N)*n), "µs/record")
		})
	}
}
