package screening

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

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

func screenIn(t testing.TB, dir, name string) (screened, error) {
	return screen(t.Context(), pawl.Call{Dir: dir}, sanctionsArgs{name, "sdn.csv", "alt.csv"})
}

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
	if got, err := screenIn(t, dir, "Zoë Exampleton"); err != nil || got.Score >= nearScore || len(got.Nearest) > 0 || got.Entries != 6 {
		t.Errorf("a stranger gives %+v and %v", got, err)
	}
}

func TestReadsAListAsItIsSaved(t *testing.T) {
	want, err := screenIn(t, example(t, "", nil), "Baron Makebelieve")
	must.NoError(t, err)
	for form, edit := range map[string]func(string) string{
		"published":  func(s string) string { return swap("\n", "\r\n")(s) + "\x1a" },
		"CR":         swap("\n", "\r"),
		"BOM":        func(s string) string { return "\ufeff" + s },
		"blank rows": swap("\n", "\n\n,,,\n"),
		"header":     func(s string) string { return strings.Join(listColumns, ",") + "\n" + s },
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
		{"sdn.csv", "sdn.csv has no entries", only(strings.Join(listColumns, ","))},
		{"alt.csv", "alt.csv has no entries", only("")},
		{"sdn.csv", "sdn.csv:1: the row has 1 column,", only("<html>Not found</html>")},
		{"sdn.csv", "not comma-separated", func(s string) string { return s[:len(s)-20] }},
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

func TestMedia(t *testing.T) {
	search := func(name string, edit func(string) string) (coverage, error) {
		return searchMedia(t.Context(), pawl.Call{Dir: example(t, "media.jsonl", edit)}, mediaArgs{name, "media.jsonl"})
	}
	if got, err := search("MCMADEUP, Fiber", swap("\n", "\r\n\r\n")); err != nil || got.Found != 1 || !strings.Contains(got.Articles[0].Headline, "bridge") {
		t.Errorf("got %+v and %v", got, err)
	}
	if got, err := search("Fibber McMadeup", func(s string) string { return strings.Repeat(s, 12) }); err != nil || got.Found != 12 || len(got.Articles) != mostListed {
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
	if got, err := findAccount(t.Context(), call, inquiry{CallID: call.ID}); err != nil || got.Outcome != "failed" {
		t.Errorf("before it is opened, got %+v and %v", got, err)
	}
	opened, err := openAccount(t.Context(), call, application{})
	must.NoError(t, err)
	if got, err := findAccount(t.Context(), call, inquiry{CallID: call.ID}); err != nil || got.Outcome != "succeeded" || *got.Result != opened {
		t.Errorf("once it is opened, got %+v and %v", got, err)
	}
}

func BenchmarkScreen(b *testing.B) {
	for _, entries := range []int{4000, 40000} {
		dir := example(b, "sdn.csv", func(s string) string {
			var rows strings.Builder
			for i := range entries {
				fmt.Fprintf(&rows, "%d,\"NOTREAL%d, Nemo Fib\",individual,FICTION%s\n", 10000+i, i, strings.Repeat(",-0- ", 8))
			}
			return s + rows.String()
		})
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				_, err := screenIn(b, dir, "Désiré von Schürkenstein")
				must.NoError(b, err)
			}
		})
	}
}
