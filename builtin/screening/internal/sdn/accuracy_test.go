package sdn

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/pawl/pawl/builtin/screening/internal/names"
	"github.com/pawl/pawl/internal/testing/must"
)

const hitScore = 85

// realFiles reads the Treasury's files from the folder that PAWL_OFAC_DIR names.
func realFiles(t testing.TB) (entries, aliases, comments File) {
	dir := os.Getenv("PAWL_OFAC_DIR")
	if dir == "" {
		t.Skip("set PAWL_OFAC_DIR to a folder with sdn.csv, alt.csv and sdn_comments.csv")
	}
	read := func(name string) File {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must.NoError(t, err)
		return File{name, data}
	}
	return read("sdn.csv"), read("alt.csv"), read("sdn_comments.csv")
}

// evenEntries gives the entries of one type that have even numbers, with the aliases of
// ALT.CSV but not those of the remarks.
func evenEntries(t *testing.T, entryType string) []Entry {
	entries, aliases, _ := realFiles(t)
	r := listReader{positions: map[int64]int{}}
	must.NoError(t, readRequiredRows(entries, listColumns, r.addEntry))
	must.NoError(t, readRequiredRows(aliases, aliasColumns, r.addAlias))
	return slices.DeleteFunc(r.entries, func(e Entry) bool { return e.Number%2 != 0 || e.Type != entryType })
}

// asAsked writes a listed name as a customer would: a person's has the given name first.
func asAsked(entry Entry, name names.Name) string {
	asked := strings.ToLower(name.Spelling)
	if surname, given, ok := strings.Cut(asked, ", "); ok && entry.Type == "individual" {
		return given + " " + surname
	}
	return asked
}

var wordPattern = regexp.MustCompile(`\w+`)

// isRespelling reports whether an alias is like the name, and does more than add or drop words.
func isRespelling(alias, name string) bool {
	isSubset := func(a, b string) bool {
		others := wordPattern.FindAllString(b, -1)
		return !slices.ContainsFunc(wordPattern.FindAllString(a, -1), func(word string) bool { return !slices.Contains(others, word) })
	}
	return !isSubset(alias, name) && !isSubset(name, alias) &&
		difflib.NewMatcher(strings.Split(alias, ""), strings.Split(name, "")).Ratio() >= 0.7
}

// canBeAsked leaves out the few companies that have a name past the limit of words.
func canBeAsked(entry Entry) bool {
	return !slices.ContainsFunc(entry.Names, func(name names.Name) bool {
		_, err := names.ParseQuery(name.Spelling)
		return err != nil
	})
}

type accuracy struct{ respellings, found, strangers, stopped int }

// measure lists each half of the entries in turn. Of the entries that ask picks, it searches
// for the listed ones' respellings and for the other half's names.
func measure(t *testing.T, entries []Entry, listAliases bool, ask func(Entry) bool) accuracy {
	var result accuracy
	for half := range int64(2) {
		var parties [][]names.Name
		positions := map[int64]int{}
		for _, entry := range entries {
			if entry.Number/2%2 != half {
				continue
			}
			positions[entry.Number] = len(parties)
			if listAliases {
				parties = append(parties, entry.Names)
			} else {
				parties = append(parties, entry.Names[:1])
			}
		}
		index := names.NewIndex(parties)
		hits := func(asked string) []names.Match {
			query, err := names.ParseQuery(asked)
			must.NoError(t, err)
			return slices.DeleteFunc(index.Search(query), func(m names.Match) bool { return m.Score < hitScore })
		}
		for _, entry := range entries {
			if !ask(entry) {
				continue
			}
			name := asAsked(entry, entry.Names[0])
			position, listed := positions[entry.Number]
			if !listed {
				result.strangers++
				result.stopped += min(1, len(hits(name)))
				continue
			}
			for _, alias := range entry.Names[1:] {
				if asked := asAsked(entry, alias); isRespelling(asked, name) {
					result.respellings++
					if slices.ContainsFunc(hits(asked), func(m names.Match) bool { return m.Party == position }) {
						result.found++
					}
				}
			}
		}
	}
	return result
}

// TestAccuracy gives the figures in examples/kyc/README.md.
func TestAccuracy(t *testing.T) {
	people, companies := evenEntries(t, "individual"), evenEntries(t, "entity")
	heldAside := func(e Entry) bool { return e.Number%6 == 0 }
	for _, c := range []struct {
		name     string
		result   accuracy
		required bool
	}{
		{"people held aside", measure(t, people, false, heldAside), true},
		{"people used in tuning", measure(t, people, false, func(e Entry) bool { return !heldAside(e) }), true},
		{"people held aside, with aliases listed", measure(t, people, true, heldAside), false},
		{"companies", measure(t, companies, false, canBeAsked), false},
	} {
		r := c.result
		found, stopped := 100*float64(r.found)/float64(r.respellings), 100*float64(r.stopped)/float64(r.strangers)
		t.Logf("%s: found %d of %d (%.1f%%), stopped %d of %d (%.1f%%)", c.name, r.found, r.respellings, found, r.stopped, r.strangers, stopped)
		if enough := found >= 85 && stopped <= 10; c.required && !enough {
			t.Errorf("%s: want at least 85%% found, and at most 10%% stopped", c.name)
		}
	}
}

func BenchmarkRealList(b *testing.B) {
	entries, aliases, comments := realFiles(b)
	list, err := Read(entries, aliases, comments)
	must.NoError(b, err)
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			_, err := Read(entries, aliases, comments)
			must.NoError(b, err)
		}
	})
	b.Run("search", func(b *testing.B) {
		const stride = 101 // A prime spreads the names over the whole list.
		for i := 0; b.Loop(); i += stride {
			list.Index.Search(list.Entries[i%len(list.Entries)].Names[0])
		}
	})
}
