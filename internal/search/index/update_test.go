package index

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/search/prose"
	"github.com/pawl/pawl/internal/testing/must"
)

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func line(id any, text string) string {
	data, _ := json.Marshal(map[string]any{"id": id, "text": text})
	return string(data) + "\n"
}

func TestFormats(t *testing.T) {
	f := newFixture(t,
		"d/a.md", "\ufeff---\r\ntitle: \"Front matter\"\r\n---\r\n# Other\r\n\r\nAn otter\r\nswims.\r\n",
		"d/b.TXT", "\xff\xfeh\x00e\x00r\x00o\x00n\x00",
		"d/c.html", "<title>A &amp; B</title><script>stoat()</script><h1>Top</h1><p>A <b>bad</b>ger\n digs &lt;here&gt;.<p>Next",
		"d/e.jsonl.gz", zipped("\r\n"+`{"id": 9007199254740993123456, "title": "Big", "text": "vole\r\nhole"}`+"\r\n"+line("7", "shrew")))
	f.update(Summary{Added: 5, Documents: 5}, "d")
	for query, want := range map[string][3]any{
		"otter":  {"d/a.md", "Front matter", "# Other\n\nAn otter\nswims."},
		"heron":  {"d/b.TXT", "b", "heron"},
		"badger": {"d/c.html", "A & B", "# Top\n\nA badger digs <here>.\n\nNext"},
		"vole":   {json.Number("9007199254740993123456"), "Big", "vole\r\nhole"},
		"shrew":  {"7", "", "shrew"},
	} {
		if hit := f.search(query)[0]; [3]any{hit.Doc, hit.Title, hit.Passages[0].Text} != want {
			t.Errorf("%s gives %#v, want %q", query, hit, want)
		}
	}
	f.finds("stoat", "")
}

func TestFrontMatterIsNoPartOfAPassage(t *testing.T) {
	for source, want := range map[string]string{
		"---\ntitle: Travel\ntags:\n- a\n---\n\nFly otter.\n\n---\n\nEnd.": "Fly otter.\n\n---\n\nEnd.",
		"---\nAn otter between rules.\n---\nEnd.":                          "---\nAn otter between rules.\n---\nEnd.",
		"---\nnote: otter, never closed":                                   "---\nnote: otter, never closed",
	} {
		f := newFixture(t, "a.md", source)
		f.update(Summary{Added: 1, Documents: 1}, ".")
		if p := f.search("otter")[0].Passages[0]; p.Text != want || source[p.Offset:] != want {
			t.Errorf("%q gives %+v", source, p)
		}
	}
}

func TestMoreFormats(t *testing.T) {
	f := newFixture(t,
		"a.mdx", "import Tabs from './tabs'\n\n# Mink\n\nA mink dives.",
		"b.rst", ".. _top:\n\n=====\nHares\n=====\n\nA hare runs.",
		"c.html", "<meta charset=windows-1252><p>The lynx\x92s caf\xe9.",
		"d.html", "<p>An undeclared caf\xe9.",
		"e.docx", "not zipped", "f.pdf", "not a PDF")
	f.update(Summary{Added: 3, Documents: 3}, ".")
	f.skipped("d.html:0: it is not UTF-8, and declares no other", "e.docx:0: it is damaged", "f.pdf:0: it is damaged")
	for query, want := range map[string][2]string{"dives": {"Mink", "A mink dives."}, "runs": {"Hares", "A hare runs."}, "lynx": {"c", "The lynx’s café."}} {
		if hit := f.search(query)[0]; hit.Title != want[0] || !strings.HasSuffix(hit.Passages[0].Text, want[1]) {
			t.Errorf("%s gives %+v, want %q", query, hit, want)
		}
	}
}

func TestAPassageIsASectionUnderItsHeadings(t *testing.T) {
	f := newFixture(t, "a.md", "# Birds\n\n## Waders\n\n### Heron\n\nIt waits.\n\n```\n# no heading\n```\n\n## Owls\n\nSet maxHuntHours.")
	f.update(Summary{Added: 1, Documents: 1}, ".")
	for query, want := range map[string][2]string{
		"waits": {"bird heron wader", "# Birds\n\n## Waders\n\n### Heron\n\nIt waits.\n\n```\n# no heading\n```"},
		"hunt":  {"bird owl", "## Owls\n\nSet maxHuntHours."},
	} {
		p := f.search(query)[0].Passages[0]
		if got := [2]string{strings.Join(slices.Sorted(maps.Keys(p.Headings)), " "), p.Text}; got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}

func TestManyHeadingsStayWithinADocumentsKeys(t *testing.T) {
	a := analyze(new(prose.Analyzer), document{text: strings.Repeat("# a\nb\n", 1<<passageBits+1)})
	if len(a.passages) > 1<<passageBits/2 {
		t.Errorf("there are %d passages", len(a.passages))
	}
}

func TestAnOlderAnalysisIsSearchedAndThenReplaced(t *testing.T) {
	const source = "# Owls\n\n- They hoot.\n\n# Limits\n\nSet maxHuntHours."
	f := newFixture(t, "a.md", source, "b.md", source+" Or not.")
	f.subject = "ann"
	f.update(Summary{Added: 2, Documents: 2}, "a.md", "b.md")
	// The first analysis had no version, no sections and no parts of names.
	for _, statement := range []string{
		`UPDATE documents SET digest = substr(digest, 1, 16), passages = 1`,
		`UPDATE passages SET text = text || char(10, 10) || (SELECT text FROM passages p WHERE p.key = passages.key + 1) WHERE start = 0`,
		`DELETE FROM passages WHERE start > 0`,
		`DELETE FROM terms WHERE rowid NOT IN (SELECT key FROM passages)`,
	} {
		_, err := f.db.Exec(statement)
		must.NoError(t, err)
	}
	f.finds("hoot", "a.md b.md")
	f.finds("hunt", "")

	f.subject = ""
	must.NoError(t, os.Rename(f.at("b.md"), f.at("moved.md")))
	f.update(Summary{Added: 1, Unchanged: 1, Removed: 1, Documents: 2}, ".")
	f.finds("hunt", "a.md moved.md")
	if erased, err := f.Erase(t.Context(), "ann"); erased != 2 || err != nil {
		t.Errorf("%d documents were erased: %v", erased, err)
	}
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	f := newFixture(t, "l.jsonl", strings.ReplaceAll(line(1, "lime")+"{\n"+line(2, "melon"), "\n", "\r"))
	f.update(Summary{Added: 2, Documents: 2}, ".")
	f.skipped("l.jsonl:2: the JSON ends early")
}

func TestSkipsAreNamed(t *testing.T) {
	huge := strings.Repeat("x", maxDocumentBytes+1)
	f := newFixture(t, "d/.git/a.md", "hidden", "d/binary.txt", "a\x00b", "d/blank.md", " \n", "d/huge.txt.gz", zipped(huge),
		"d/latin.txt", "caf\xe9", "d/picture.png", "png", "d/torn.md.gz", "not zipped", "d/array.jsonl", "[\r\n"+line(4, "first")+"]",
		"d/lines.jsonl", line(1, "first")+line("1", "second")+"{\n"+`{"text": "x"}`+"\n"+`{"id": 2}`+"\n"+huge+"\n"+line(3, "last"))
	must.NoError(t, os.Symlink("..", f.at("d/loop")))
	must.NoError(t, os.Symlink("self", f.at("self")))
	f.update(Summary{Added: 2, Documents: 2}, "d", "self")
	f.skipped("self:0: it can't be read", "d/.git:0: it is hidden", "d/array.jsonl:0: it is one JSON array",
		"d/binary.txt:0: it is binary", "d/blank.md:0: it has no text",
		"d/huge.txt.gz:0: it is larger than the limit of 16 MiB", "d/latin.txt:0: it is not UTF-8",
		`d/lines.jsonl:2: the id "1" is taken by a document in this file`, "d/lines.jsonl:3: the JSON ends early",
		`d/lines.jsonl:4: it needs an "id"`, `d/lines.jsonl:5: it needs a "text"`, "d/lines.jsonl:6: it is larger",
		"d/loop:0: it is a link", "d/picture.png:0: it is not .md", "d/torn.md.gz:0: it can't be read")
	f.finds("first second last", "1 3")
}

func TestOnlyChangesAreWritten(t *testing.T) {
	f := newFixture(t, "d/a.md", "apple", "d/b.md", "berry", "d/.c.md", "cherry", "d/l.jsonl", line(1, "lime")+line(2, "melon"), "d2/o.md", "olive")
	f.update(Summary{Added: 6, Documents: 6}, "d", "d2", "d/.c.md", "d/a.md")
	f.update(Summary{Unchanged: 4, Documents: 6}, f.at("d"))

	f.write("d/a.md", "anise", "d/l.jsonl", line(2, "melon")+line(3, "nut"))
	must.NoError(t, os.Remove(f.at("d/b.md")))
	f.update(Summary{Added: 1, Updated: 1, Unchanged: 1, Removed: 2, Documents: 5}, "./d/")
	f.finds("apple berry lime", "")
	f.finds("anise", "d/a.md")
	f.finds("cherry", "d/.c.md")

	must.NoError(t, os.RemoveAll(f.at("d2")))
	f.update(Summary{Removed: 1, Documents: 4}, "d2")
	if _, err := f.Update(t.Context(), Request{Dir: f.dir, Paths: []string{"d", "d2"}}); !errors.As(err, new(*MissingError)) {
		t.Errorf("a path that is unknown gives %v", err)
	}
}

func TestAFileThatCannotBeReadKeepsItsDocuments(t *testing.T) {
	whole := zipped(line(1, "lime") + line(2, "melon"))
	f := newFixture(t, "l.jsonl.gz", whole, "a.md", "apple")
	f.update(Summary{Added: 3, Documents: 3}, ".")
	f.write("l.jsonl.gz", whole[:12])
	f.update(Summary{Unchanged: 1, Documents: 3}, ".")
	f.skipped("l.jsonl.gz:0: it can't be read: the file is cut off")

	longer := zipped(line(3, "nut") + line(1, strings.Repeat("lime ", 50_000)) + line(2, "melon"))
	f.write("l.jsonl.gz", longer[:len(longer)/2])
	f.update(Summary{Added: 1, Unchanged: 1, Documents: 4}, ".")
	f.skipped("l.jsonl.gz:2: the file is cut off; only the lines before this one were read")
	f.finds("lime melon nut", "1 2 3")
}

func TestAnIDHasOneDocument(t *testing.T) {
	f := newFixture(t, "d/b.jsonl", line("x", "berry"), "other.jsonl", line("x", "olive")+line("y", "yam"))
	f.update(Summary{Added: 1, Documents: 1}, "d")
	f.update(Summary{Added: 1, Documents: 2}, "other.jsonl")
	f.skipped(`other.jsonl:1: the id "x" is taken`)

	must.NoError(t, os.Rename(f.at("d/b.jsonl"), f.at("d/a.jsonl")))
	f.update(Summary{Unchanged: 1, Documents: 2}, "d")
	must.NoError(t, os.RemoveAll(f.at("d")))
	f.update(Summary{Updated: 1, Unchanged: 1, Documents: 2}, "other.jsonl")
	f.finds("berry olive", "x")

	// The same relative path from another folder is another file.
	top := f.dir
	f.write("a.md", "apple", "sub/a.md", "anise")
	f.update(Summary{Added: 1, Documents: 3}, "a.md")
	f.dir = f.at("sub")
	f.update(Summary{Added: 1, Documents: 4}, "a.md")
	f.update(Summary{Unchanged: 1, Documents: 4}, "a.md")
	real, err := filepath.EvalSymlinks(top)
	must.NoError(t, err)
	f.finds("anise", filepath.ToSlash(real)+"/sub/a.md")
	f.finds("apple", "a.md")
}

func TestAnUpdatedIndexRanksAsAFreshOne(t *testing.T) {
	var before, after string
	for i := range 25 {
		before += line(24-i, strings.Repeat("reed ", i)+"marsh")
		after += line(i, strings.Repeat("marsh ", i%4)+"reed bed")
	}
	updated, fresh := newFixture(t, "l.jsonl", before+line("gone", "marsh")), newFixture(t, "l.jsonl", after)
	updated.update(Summary{Added: 26, Documents: 26}, ".")
	updated.write("l.jsonl", after)
	updated.update(Summary{Updated: 25, Removed: 1, Documents: 25}, ".")
	fresh.update(Summary{Added: 25, Documents: 25}, ".")
	if got, want := updated.search("marsh reed"), fresh.search("marsh reed"); len(got) != 25 || !reflect.DeepEqual(got, want) {
		t.Errorf("the hits differ, or are not 25: %d", len(got))
	}
}

func TestAnUpdateIsSeenWholeOrNotAtAll(t *testing.T) {
	defer func(wait time.Duration) { lockWait = wait }(lockWait)
	lockWait = 50 * time.Millisecond
	f := newFixture(t, "a.md", "apple", "b.md", "apple")
	f.update(Summary{Added: 2, Documents: 2}, ".")
	f.write("a.md", "anise", "b.md", "anise")
	x, err := Open(t.Context(), f.path)
	must.NoError(t, err)
	defer x.Close()
	other := &fixture{Index: x, t: t}

	ctx, stop := context.WithCancel(t.Context())
	request := Request{Dir: f.dir, Paths: []string{"."}, Progress: func(string, Summary) { stop() }}
	if _, err := f.Update(ctx, request); !errors.Is(err, context.Canceled) {
		t.Errorf("a stopped update gives %v", err)
	}
	request.Progress = func(string, Summary) {
		other.finds("apple", "a.md b.md")
		if _, err := other.Update(t.Context(), Request{Paths: []string{f.dir}}); !strings.Contains(fmt.Sprint(err), "another process is changing it") {
			t.Errorf("a second update gives %v", err)
		}
	}
	summary, err := f.Update(t.Context(), request)
	if must.NoError(t, err); summary.Updated != 2 {
		t.Errorf("the stopped update left %+v", summary)
	}
	other.finds("apple", "")
	other.finds("anise", "a.md b.md")
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	f := newFixture(t, "notes.txt", "Not a database, and long enough for SQLite to look at.", "empty/x.png", "")
	if _, err := Create(t.Context(), f.at("notes.txt")); !errors.Is(err, errForeign) {
		t.Errorf("a text file gives %v", err)
	}
	f.update(Summary{}, "empty")
	for _, path := range []string{f.path, f.at("absent")} {
		if _, err := Open(t.Context(), path); !errors.Is(err, ErrNone) {
			t.Errorf("%s gives %v", path, err)
		}
	}
	_, err := f.db.Exec("CREATE TABLE theirs (x)")
	must.NoError(t, err)
	if _, err := Create(t.Context(), f.path); !errors.Is(err, errForeign) {
		t.Errorf("another program's database gives %v", err)
	}
}
