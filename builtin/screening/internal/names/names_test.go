package names

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/testing/must"
)

// scoreOf gives the score of a query against the first of the listed names.
func scoreOf(t *testing.T, query string, listed ...string) int {
	t.Helper()
	var parties [][]Name
	for _, spelling := range listed {
		name, err := Parse(spelling)
		must.NoError(t, err)
		parties = append(parties, []Name{name})
	}
	name, err := ParseQuery(query)
	must.NoError(t, err)
	for _, match := range NewIndex(parties).Search(name) {
		if match.Party == 0 {
			return match.Score
		}
	}
	return 0
}

func wantScores(t *testing.T, least, most int, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		if got := scoreOf(t, pair[0], pair[1]); got < least || got > most {
			t.Errorf("%s scores %d against %s, want from %d to %d", pair[0], got, pair[1], least, most)
		}
	}
}

func TestTheSameLettersScoreInFull(t *testing.T) {
	wantScores(t, 100, 100, [][2]string{
		{"Désiré Bögus", "BOGUS, Desire"},
		{"De\u0301sire\u0301 Bo\u200bgus", "BOGUS, Desire"},
		{"Ｄｅｓｉｒｅ Bogus", "BOGUS,Desire"},
		{"Łøki Großfib", "GROSSFIB, Loki"},
		{"İlkfib Işık", "ISIK, Ilkfib"},
		{"Ella O’Phoney", "O'PHONEY, Ella"},
		{"Ella O Phoney", "O'PHONEY, Ella"},
		{"Nemo Alimaginari", "AL-IMAGINARI, Nemo"},
		{"Abdalfib Nemo", "NEMO, Abd Al Fib"},
		{"Abdalfib al-Nemo", "AL-NEMO, Abd Al Fib"},
		{"Jeanfib Notreal", "NOT-REAL, Jean-Fib"},
		{"Mohd Fibber", "FIBBER, Muhammad"},
		{"Moonbeam SARL", "MOONBEAM S.A.R.L."},
	})
}

func TestASingleNameIsFoundHoweverAFormIsFilled(t *testing.T) {
	wantScores(t, 85, 100, [][2]string{{"Fibbarno Fibbarno", "FIBBARNO"}, {"FNU Fibbarno", "FIBBARNO"}, {"Fibbarno", "LNU, Fibbarno"}})
	wantScores(t, 0, 74, [][2]string{{"Fibbarno Fibbarno", "FIBBARNO, Nemo"}})
}

func TestRespellingsAreHits(t *testing.T) {
	wantScores(t, 85, 99, [][2]string{
		{"Nemo Fibbor", "FIBBER, Nemo"},
		{"Nmeo Fibber", "FIBBER, Nemo"},
		{"Nemo Fibbet", "FIBBER, Nemo Quux"},
		{"Yevgeny Fibberov", "FIBBEROV, Evgenii Ilyich"},
		{"Iouri Chtchoukfib", "SHCHUKFIB, Yuriy"},
		{"Aliaksei Fibchanka", "FIBCHENKO, Aleksey"},
		{"Youssef Kassem Notreal", "NOTREAL, Yusuf Qasim"},
		{"Abdurrahman El Fibbari", "AL-FIBBARI, 'Abd al-Rahman"},
		{"Djamel Ben Fibber", "FIBBER, Jamal"},
		{"Gwang Fib Bak", "PAK, Kwang-fib"},
		{"N. Fibber", "FIBBER, Nemo"},
		{"Moonbeam Limited", "MOONBEAM CO., LTD."},
		{"OOO Moonbeam", "LIMITED LIABILITY COMPANY MOONBEAM"},
	})
}

func TestAddedWordsAndFurtherNamesHideNobody(t *testing.T) {
	wantScores(t, 90, 99, [][2]string{
		{"Dr Nemo Aa Cc Dd Ee Gg Hh Fibber", "FIBBER, Nemo"},
		{"Mrs Nemo Fibber", "FIBBER, Nemo Quux"},
		{"Nemo Fibber", "FIBBER TWIXTY, Nemo Quux Zork Plugh"},
		{"Nemo Quux Du", "DU, Nemo"},
	})
}

func TestOtherNamesAreNotHits(t *testing.T) {
	wantScores(t, 0, 84, [][2]string{
		{"Quux Twixty", "FIBBER TWIXTY, Nemo Quux Zork"},
		{"Mrs Nemo Twixty", "FIBBER, Nemo Quux"},
		{"Nemo", "FIBBER, Nemo"},
		{"Nemo Fibber", "NEMO"},
		{"Nemo Nemo", "TWIXTY, Nemo"},
		{"Zork al-Fibber", "AL-FIBBER, Nemo"},
		{"Twixty Co., Ltd.", "MOONBEAM CO., LTD."},
	})
}

func TestRareWordsCountForMore(t *testing.T) {
	crowd := func(words string) []string {
		listed := []string{"FIBBER TWIXTY, Nemo"}
		for i := range 200 {
			listed = append(listed, fmt.Sprint(words, " ", i))
		}
		return listed
	}
	rare, common := scoreOf(t, "Nemo Twixty", crowd("Zork Plugh")...), scoreOf(t, "Nemo Twixty", crowd("Nemo Twixty")...)
	if common > rare-20 {
		t.Errorf("two rare words score %d, and two common ones %d", rare, common)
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

func TestDistanceGivesUpOnlyPastItsLimit(t *testing.T) {
	sound := rapid.StringMatching(`[aebphl]{1,40}`)
	for seed := range 500 {
		a, b := sound.Example(2*seed), sound.Example(2*seed+1)
		want := distance(a, b, math.Inf(1))
		if got := distance(b, a, want+0.01); math.Abs(got-want) > 0.001 {
			t.Fatalf("%q and %q are %v apart, but %v under a limit", a, b, want, got)
		}
	}
}
