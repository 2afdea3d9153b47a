package screening

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/testing/must"
)

// example copies the kyc example, and changes one of its files unless edit is nil.
func example(t testing.TB, file string, edit func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	files, err := fs.Sub(examples.FS, "kyc")
	must.NoError(t, err)
	must.NoError(t, os.CopyFS(dir, files))
	if edit != nil {
		data, err := fs.ReadFile(files, file)
		must.NoError(t, err)
		must.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(edit(string(data))), 0o600))
	}
	return dir
}

func swap(from, to string) func(string) string {
	return func(s string) string { return strings.ReplaceAll(s, from, to) }
}

func screenIn(t testing.TB, dir, name string) (sanctionsResult, error) {
	return screenCustomer(t, dir, sanctionsArgs{Name: name})
}

func screenCustomer(t testing.TB, dir string, args sanctionsArgs) (sanctionsResult, error) {
	args.List, args.Aliases = "sdn.csv", "alt.csv"
	return (&listCache{now: time.Now}).screen(t.Context(), pawl.Call{Dir: dir}, args)
}

// entryRow is a person's row in sdn.csv.
func entryRow(number int, name, remarks string) string {
	return fmt.Sprintf("%d,%q,individual,FICTION%s,%q\n", number, name, strings.Repeat(",-0- ", 7), remarks)
}

func appending(rows string) func(string) string {
	return func(s string) string { return s + rows }
}

// resaved writes a list's rows again with another separator, and with cells added to each.
func resaved(t *testing.T, separator rune, added ...string) func(string) string {
	return func(s string) string {
		rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(s, "-0- ", ""))).ReadAll()
		must.NoError(t, err)
		var saved strings.Builder
		writer := csv.NewWriter(&saved)
		writer.Comma = separator
		for _, row := range rows {
			must.NoError(t, writer.Write(append(row, added...)))
		}
		writer.Flush()
		return saved.String()
	}
}

const listHeader = "ent_num,SDN_Name,SDN_Type,Program,Title,Call_Sign,Vess_type,Tonnage,GRT,Vess_flag,Vess_owner,Remarks"

func refuses(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestFindsNamesAndAliases(t *testing.T) {
	dir := example(t, "", nil)
	for name, want := range map[string]int64{"Figment Pretendovsky": 9004, "Ella Sham Humbuggins": 9002, "Baron Makebelieve": 9001, "Flying Fibber": 9006} {
		got, err := screenIn(t, dir, name)
		if err != nil || got.Score != 100 || got.Nearest[0].Entry != want {
			t.Errorf("%s gives %+v and %v, want entry %d", name, got, err, want)
		}
	}
	if got, err := screenIn(t, dir, "Zoë Exampleton"); err != nil || got.Score >= minShownScore || len(got.Nearest) > 0 || got.Entries != 6 {
		t.Errorf("a stranger gives %+v and %v", got, err)
	}
}

func TestReadsAListAsItIsSaved(t *testing.T) {
	want, err := screenIn(t, example(t, "", nil), "Baron Makebelieve")
	must.NoError(t, err)
	for form, edit := range map[string]func(string) string{
		"published":             func(s string) string { return swap("\n", "\r\n")(s) + "\x1a" },
		"CR":                    swap("\n", "\r"),
		"BOM":                   func(s string) string { return "\ufeff" + s },
		"blank rows":            swap("\n", "\n\n,,,\n"),
		"semicolons":            resaved(t, ';'),
		"tabs":                  resaved(t, '\t'),
		"empty columns":         resaved(t, ',', "", ""),
		"a number with a point": swap("9001,", "9001.0,"),
		"a padded end":          appending("\x1a,,,,,,,,,,,\n"),
		"titles":                func(s string) string { return "2030, all lists\nSaved;today\n\n" + resaved(t, ';')(listHeader+"\n"+s) },
		"header":                func(s string) string { return listHeader + "\n" + s },
	} {
		if got, err := screenIn(t, example(t, "sdn.csv", edit), "Baron Makebelieve"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", form, got, err)
		}
	}
}

func TestABadListIsNeverClear(t *testing.T) {
	only := func(s string) func(string) string { return func(string) string { return s } }
	for _, c := range []struct {
		file, want string
		edit       func(string) string
	}{
		{"sdn.csv", "sdn.csv has no entries", only("\r\n\x1a")},
		{"sdn.csv", "sdn.csv has no entries", only(listHeader)},
		{"alt.csv", "alt.csv has no entries", only("")},
		{"sdn.csv", "sdn.csv has no entries", only("<html>Not found</html>")},
		{"sdn.csv", "sdn.csv:1: ent_num is not", swap("9001", "x")},
		{"sdn.csv", "sdn.csv:1: the row has 2 columns,", func(s string) string { return "9000,QUUX\n" + s }},
		{"sdn.csv", "sdn.csv:7: the row has 1 column,", appending("QUUX\n")},
		{"alt.csv", "alt.csv:1: the row has 6 columns,", swap(`"SCHURKENSTEIN, Dizzy"`, "SCHURKENSTEIN, Dizzy")},
		{"sdn.csv", "not valid CSV", func(s string) string { return s[:len(s)-20] }},
		{"sdn.csv", "alt.csv:3: entry 9004 is not in sdn.csv", func(s string) string { return s[:strings.Index(s, "9004")] }},
		{"sdn.csv", "sdn.csv:6: the name has no letters", swap(`"FLYING FIBBER"`, "-0- ")},
		{"sdn.csv", "sdn.csv:6: entry 9003 is listed twice", swap("9006", "9003")},
		{"sdn.csv", "sdn.csv:6: ent_num is not", swap("9006", "x")},
		{"sdn.csv", "not UTF-8", swap("Desire", "D\xe9sir\xe9")},
	} {
		_, err := screenIn(t, example(t, c.file, c.edit), "Zoë Exampleton")
		refuses(t, err, c.want)
	}
	_, err := screenIn(t, t.TempDir(), "Zoë Exampleton")
	refuses(t, err, "sdn.csv can't be read")
}

func TestANameThatCannotBeComparedIsNeverClear(t *testing.T) {
	dir := example(t, "", nil)
	for name, want := range map[string]string{
		"Фигмент Претендовский":  "Latin letters",
		"Figment Pr\u0435tend":   "U+0435",
		" - ":                    "no letters",
		strings.Repeat("a ", 21): "20 words",
		strings.Repeat("a", 501): "500 characters",
	} {
		_, err := screenIn(t, dir, name)
		refuses(t, err, want)
	}
}

func TestComparesBirthAndNationality(t *testing.T) {
	dir := example(t, "", nil)
	for _, c := range []struct{ born, nationality, want string }{
		{"1961-04-01", "AQ", "100 100 same same"},
		{"1961-01-04", "BV", "100 0 close different"},
		{"1990-04-01", "", "100 0 different unknown"},
		{"", "AQ", "100 0 unknown same"},
	} {
		got, err := screenCustomer(t, dir, sanctionsArgs{Name: "Baron Makebelieve", DateOfBirth: c.born, Nationality: c.nationality})
		must.NoError(t, err)
		if got := fmt.Sprintf("%d %d %s %s", got.Score, got.SameBirthScore, got.Nearest[0].DateOfBirth, got.Nearest[0].Nationality); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
	_, err := screenCustomer(t, dir, sanctionsArgs{Name: "Baron Makebelieve", DateOfBirth: "01/04/1961"})
	refuses(t, err, "YYYY-MM-DD")
}

func TestNamesakesDoNotCrowdOutTheSameBirth(t *testing.T) {
	rows := entryRow(100, "FIBBOR, Nemo", "DOB 01 Jan 1950.")
	for i := range maxShown + 2 {
		rows += entryRow(i, "FIBBER, Nemo", "DOB 1980.")
	}
	got, err := screenCustomer(t, example(t, "sdn.csv", appending(rows)), sanctionsArgs{Name: "Nemo Fibber", DateOfBirth: "1950-01-01"})
	must.NoError(t, err)
	if got.SameBirthScore < 85 || got.Found != maxShown+3 || len(got.Nearest) != maxShown || got.Nearest[maxShown-1].Entry != 100 {
		t.Errorf("got %+v", got)
	}
}

func TestReadsRemarksThatContinue(t *testing.T) {
	const cut = "; a.k.a. 'ZORK PLU"
	dir := example(t, "sdn.csv", appending(entryRow(1, "FIBBER, Nemo", strings.Repeat("x", 1000-len(cut))+cut)))
	customer := sanctionsArgs{Name: "Zork Plugh", DateOfBirth: "1950-01-01"}
	if got, err := screenCustomer(t, dir, customer); err != nil || got.Found != 0 || got.CutShort != 1 {
		t.Errorf("without the comments, got %+v and %v", got, err)
	}
	comments := filepath.Join(dir, "SDN_COMMENTS.CSV")
	must.NoError(t, os.WriteFile(comments, []byte("1,\"GH'; DOB 01 Jan 1950.\"\r\n\x1a"), 0o600))
	if got, err := screenCustomer(t, dir, customer); err != nil || got.SameBirthScore != 100 || got.CutShort != 0 {
		t.Errorf("with the comments, got %+v and %v", got, err)
	}
	must.NoError(t, os.WriteFile(comments, []byte("2,more"), 0o600))
	_, err := screenCustomer(t, dir, customer)
	refuses(t, err, "SDN_COMMENTS.CSV:1: entry 2 is not in sdn.csv")
}

func TestASpaceAtTheCutStillPartsTwoWords(t *testing.T) {
	for _, c := range []struct{ cut, trimmed, comments string }{
		{"; a.k.a. 'ZORK", "", "1, PLUGH'.\r\n"},
		{"; a.k.a. 'ZORK", "", "1, \" PLUGH'.\"\r\n"},
		{"; a.k.a. 'ZORK", " ", "1,PLUGH'.\r\n"},
	} {
		dir := example(t, "sdn.csv", appending(entryRow(1, "FIBBER, Nemo", strings.Repeat("x", 1000-len(c.cut+c.trimmed))+c.cut)))
		must.NoError(t, os.WriteFile(filepath.Join(dir, "sdn_comments.csv"), []byte(c.comments), 0o600))
		if got, err := screenCustomer(t, dir, sanctionsArgs{Name: "Plugh Zork"}); err != nil || got.Score != 100 {
			t.Errorf("with %+v, got %+v and %v", c, got, err)
		}
	}
}

func TestAYearOfBirthThatNobodyHasIsRefused(t *testing.T) {
	dir := example(t, "sdn.csv", appending(""))
	for _, date := range []string{"2965-12-03", "1065-12-03"} {
		_, err := screenCustomer(t, dir, sanctionsArgs{Name: "Nemo Fibber", DateOfBirth: date})
		refuses(t, err, "check its year")
	}
}

func TestAListIsReadAgainOnlyOnceItChanges(t *testing.T) {
	for name, age := range map[string]time.Duration{"new files": 0, "old files": time.Hour} {
		t.Run(name, func(t *testing.T) {
			cache := &listCache{now: func() time.Time { return time.Now().Add(age) }}
			files := listFiles{dir: example(t, "", nil), entries: "sdn.csv", aliases: "alt.csv"}
			first, err := cache.load(files)
			must.NoError(t, err)
			if again, err := cache.load(files); err != nil || again != first {
				t.Fatalf("an unchanged list was read again, with the error %v", err)
			}

			// This edit keeps the file, its size and its time of modification.
			path := filepath.Join(files.dir, "alt.csv")
			before, err := os.Stat(path)
			must.NoError(t, err)
			data, err := os.ReadFile(path)
			must.NoError(t, err)
			must.NoError(t, os.WriteFile(path, []byte(swap("Dizzy", "Fuzzy")(string(data))), 0o600))
			must.NoError(t, os.Chtimes(path, time.Time{}, before.ModTime()))
			if age > 0 {
				// The cache's clock says that an hour has passed, so the file's must have ticked too.
				for was := cache.lists[0].versions[1]; ; {
					if now, err := versionOf(files.dir, "alt.csv"); err != nil || !now.changed.Equal(was.changed) {
						break
					}
					must.NoError(t, os.Chtimes(path, time.Time{}, before.ModTime()))
				}
			}
			changed, err := cache.load(files)
			must.NoError(t, err)
			if got := changed.Entries[0].Names[1].Spelling; got != "SCHURKENSTEIN, Fuzzy" {
				t.Errorf("after the edit, the alias is %s", got)
			}

			must.NoError(t, os.WriteFile(path, nil, 0o600))
			for range 2 {
				_, err = cache.load(files)
				refuses(t, err, "alt.csv has no entries")
			}
		})
	}
}

func TestMedia(t *testing.T) {
	search := func(name string, edit func(string) string) (mediaResult, error) {
		return searchMedia(t.Context(), pawl.Call{Dir: example(t, "media.jsonl", edit)}, mediaArgs{name, "media.jsonl"})
	}
	if got, err := search("MCMADEUP, Fiber", swap("\n", "\r\n\r\n")); err != nil || got.Found != 1 || !strings.Contains(got.Articles[0].Headline, "bridge") {
		t.Errorf("got %+v and %v", got, err)
	}
	if got, err := search("Fibber McMadeup", func(s string) string { return strings.Repeat(s, 12) }); err != nil || got.Found != 12 || len(got.Articles) != maxShown {
		t.Errorf("got %+v and %v", got, err)
	}
	if got, err := search("Zoë Exampleton", nil); err != nil || got.Found != 0 {
		t.Errorf("got %+v and %v", got, err)
	}
	_, err := search("Zoë Exampleton", swap(`"names"`, `"people"`))
	refuses(t, err, "media.jsonl:1: an article needs")
	_, err = search("Zoë Exampleton", func(string) string { return "\n" })
	refuses(t, err, "no articles")
}

func TestFindAccount(t *testing.T) {
	call := pawl.Call{ID: "key-4", Dir: t.TempDir()}
	if got, err := findAccount(t.Context(), call, reconcileArgs{CallID: call.ID}); err != nil || got.Outcome != "failed" {
		t.Errorf("before it is opened, got %+v and %v", got, err)
	}
	opened, err := openAccount(t.Context(), call, application{})
	must.NoError(t, err)
	if got, err := findAccount(t.Context(), call, reconcileArgs{CallID: call.ID}); err != nil || got.Outcome != "succeeded" || *got.Result != opened {
		t.Errorf("once it is opened, got %+v and %v", got, err)
	}
}
