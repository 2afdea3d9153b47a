package screening

import (
	"strings"
	"testing"

	"github.com/agext/levenshtein"
	"pgregory.net/rapid"
)

func scoreOf(t interface{ Fatal(...any) }, a, b string) int {
	x, err := parseName(a)
	if err != nil {
		t.Fatal(err)
	}
	y, err := parseName(b)
	if err != nil {
		t.Fatal(err)
	}
	return x.score(y)
}

func TestScores(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"Désiré Bögus", "BOGUS, Desire", 100},
		{"De\u0301sire\u0301 Bo\u200bgus", "BOGUS, Desire", 100},
		{"Ｄｅｓｉｒｅ Bogus", "BOGUS,Desire", 100},
		{"Łøki Großfib", "GROSSFIB, Loki", 100},
		{"İlkfib Işık", "ISIK, Ilkfib", 100},
		{"Ella O’Phoney", "O'PHONEY, Ella", 100},
		{"Ella O Phoney", "O'PHONEY, Ella", 100},
		{"Nemo Alimaginari", "AL-IMAGINARI, Nemo", 100},
		{"Abdalfib Nemo", "NEMO, Abd Al Fib", 100},
		{"Jeanfib Notreal", "NOT-REAL, Jean-Fib", 100},
		{"Nemo Fibbor", "FIBBER, Nemo", 90}, // of ten letters, one changed,
		{"Nemo Fiber", "FIBBER, Nemo", 90},  // dropped
		{"Nmeo Fibber", "FIBBER, Nemo", 90}, // or swapped
		{"Nimo Fibbor", "FIBBER, Nemo", 80},
		{"Nemo Fibber", "FIBBER, Nemo Quux", 95},
		{"Nemo Fibbor", "FIBBER, Nemo Quux", 85},
		{"Dr Nemo Aa Cc Dd Ee Fibber", "FIBBER, Nemo", 90},
		{"Mrs Nemo Fibber", "FIBBER, Nemo Quux", 90},
		{"Mrs Nemo Twixty", "FIBBER, Nemo Quux", 40},
		{"Nemo", "FIBBER, Nemo", 40},
		{"Nemo Nemo", "TWIXTY, Nemo", 40}, // a word is paired once
		{"Abc Def", "UVW, Xyz", 0},
	} {
		if got, back := scoreOf(t, c.a, c.b), scoreOf(t, c.b, c.a); got != c.want || back != c.want {
			t.Errorf("%s and %s score %d and %d, want %d", c.a, c.b, got, back, c.want)
		}
	}
}

func TestAnyOrderOfANameMatchesIt(t *testing.T) {
	names := rapid.SliceOfN(rapid.StringMatching(`[a-e]{1,6}`), 1, 6)
	for seed := range 300 {
		words := names.Example(seed)
		shuffled := strings.Join(rapid.Permutation(words).Example(seed), ", ")
		if got := scoreOf(t, strings.Join(words, " "), strings.ToUpper(strings.ReplaceAll(shuffled, "e", "é"))); got != 100 {
			t.Fatalf("%v and %s score %d", words, shuffled, got)
		}
	}
}

// A swap is one edit here, and two for Levenshtein.
func TestDistanceIsBoundedByLevenshtein(t *testing.T) {
	word := rapid.StringMatching(`[abc]{0,40}`)
	for seed := range 500 {
		a, b := word.Example(2*seed), word.Example(2*seed+1)
		if got, most := distance(a, b), levenshtein.Distance(a, b, nil); got > most || 2*got < most || got != distance(b, a) {
			t.Fatalf("%q and %q are %d apart, and %d by Levenshtein", a, b, got, most)
		}
	}
}
