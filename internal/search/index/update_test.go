package index

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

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
	s := newShelf(t,
		"d/a.md", "\ufeff---\r\ntitle: \"Front matter\"\r\n---\r\n# Other\r\n\r\nAn otter\r\nswims.\r\n",
		"d/b.TXT", "\xff\xfeh\x00e\x00r\x00o\x00n\x00",
		"d/c.html", "<title>A &amp; B</title><script>stoat()</script><h1>Top</h1><p>A <b>bad</b>ger\n digs &lt;here&gt;.<p>Next",
		"d/e.jsonl.gz", zipped("\r\n"+`{"id": 9007199254740993123456, "title": "Big", "text": "vole\r\nhole"}`+"\r\n"+line("7", "shrew")))
	s.update(Summary{Added: 5, Documents: 5}, "d")
	for query, want := range map[string][3]any{
		"otter":  {"d/a.md", "Front matter", "# Other\n\nAn otter\nswims."},
		"heron":  {"d/b.TXT", "b", "heron"},
		"badger": {"d/c.html", "A & B", "# Top\n\nA badger digs <here>.\n\nNext"},
		"vole":   {json.Number("9007199254740993123456"), "Big", "vole\r\nhole"},
		"shrew":  {"7", "", "shrew"},
	} {
		if hit := s.search(query)[0]; [3]any{hit.Doc, hit.Title, hit.Passages[0].Text} != want {
			t.Errorf("%s gives %#v, want %q", query, hit, want)
		}
	}
	s.finds("stoat", "")
}

func TestFrontMatterIsNoPartOfAPassage(t *testing.T) {
	for source, want := range map[string]string{
		"---\ntitle: Travel\ntags:\n- a\n---\n\nFly otter.\n\n---\n\nEnd.": "Fly otter.\n\n---\n\nEnd.",
		"---\nAn otter between rules.\n---\nEnd.":                          "---\nAn otter between rules.\n---\nEnd.",
		"---\nnote: otter, never closed":                                   "---\nnote: otter, never closed",
	} {
		s := newShelf(t, "a.md", source)
		s.update(Summary{Added: 1, Documents: 1}, ".")
		if p := s.search("otter")[0].Passages[0]; p.Text != want || source[p.Offset:] != want {
			t.Errorf("%q gives %+v", source, p)
		}
	}
}

func TestHiddenHTMLIsLeftOut(t *testing.T) {
	for _, page := range []string{
		`<p>a <span style="color: red; DISPLAY : none !important">x</span>b`,
		`<div hidden><div>x</div>x</div>a b`,
		`<p hidden>x<br>x<p>a b`,
		`<ul><li hidden><p>x<ul><li>x</ul>x<li>a b</ul>`,
		`<table><tr style='visibility:hidden'><td>x<td>x<tr><td>a<td>b</table>`,
		`<section><span hidden>x</i>x</section>a <img hidden><input hidden>b`,
		`<template><template>x</template>x</template>a <script src="s"/>b`,
		`<p style="--display:none" data-hidden>a <i hidden="until-found">b</i>`,
	} {
		if _, text := fromHTML(page); text != "a b\n\n" {
			t.Errorf("%s gives %q", page, text)
		}
	}
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	s := newShelf(t, "l.jsonl", strings.ReplaceAll(line(1, "lime")+"{\n"+line(2, "melon"), "\n", "\r"))
	s.update(Summary{Added: 2, Documents: 2}, ".")
	s.skipped("l.jsonl:2: the JSON ends early")
}

func TestSkipsAreNamed(t *testing.T) {
	huge := strings.Repeat("x", maxDocumentBytes+1)
	s := newShelf(t, "d/.git/a.md", "hidden", "d/binary.txt", "a\x00b", "d/blank.md", " \n", "d/huge.txt.gz", zipped(huge),
		"d/latin.txt", "caf\xe9", "d/picture.png", "png", "d/torn.md.gz", "not zipped", "d/array.jsonl", "[\r\n"+line(4, "first")+"]",
		"d/lines.jsonl", line(1, "first")+line("1", "second")+"{\n"+`{"text": "x"}`+"\n"+`{"id": 2}`+"\n"+huge+"\n"+line(3, "last"))
	must.NoError(t, os.Symlink("..", s.at("d/loop")))
	must.NoError(t, os.Symlink("self", s.at("self")))
	s.update(Summary{Added: 2, Documents: 2}, "d", "self")
	s.skipped("self:0: it can't be read", "d/.git:0: it is hidden", "d/array.jsonl:0: it is one JSON array",
		"d/binary.txt:0: it is binary", "d/blank.md:0: it has no text",
		"d/huge.txt.gz:0: it is larger than the limit of 16 MiB", "d/latin.txt:0: it is not UTF-8",
		`d/lines.jsonl:2: the id "1" is taken by a document in this file`, "d/lines.jsonl:3: the JSON ends early",
		`d/lines.jsonl:4: it needs an "id"`, `d/lines.jsonl:5: it needs a "text"`, "d/lines.jsonl:6: it is larger",
		"d/loop:0: it is a link", "d/picture.png:0: it is not .md", "d/torn.md.gz:0: it can't be read")
	s.finds("first second last", "1 3")
}

func TestOnlyChangesAreWritten(t *testing.T) {
	s := newShelf(t, "d/a.md", "apple", "d/b.md", "berry", "d/.c.md", "cherry", "d/l.jsonl", line(1, "lime")+line(2, "melon"), "d2/o.md", "olive")
	s.update(Summary{Added: 6, Documents: 6}, "d", "d2", "d/.c.md", "d/a.md")
	s.update(Summary{Unchanged: 4, Documents: 6}, s.at("d"))

	s.write("d/a.md", "anise", "d/l.jsonl", line(2, "melon")+line(3, "nut"))
	must.NoError(t, os.Remove(s.at("d/b.md")))
	s.update(Summary{Added: 1, Updated: 1, Unchanged: 1, Removed: 2, Documents: 5}, "./d/")
	s.finds("apple berry lime", "")
	s.finds("anise", "d/a.md")
	s.finds("cherry", "d/.c.md")

	must.NoError(t, os.RemoveAll(s.at("d2")))
	s.update(Summary{Removed: 1, Documents: 4}, "d2")
	if _, err := s.Update(t.Context(), Request{Dir: s.dir, Paths: []string{"d", "d2"}}); !errors.As(err, new(*MissingError)) {
		t.Errorf("a path that is unknown gives %v", err)
	}
}

func TestAFileThatCannotBeReadKeepsItsDocuments(t *testing.T) {
	whole := zipped(line(1, "lime") + line(2, "melon"))
	s := newShelf(t, "l.jsonl.gz", whole, "a.md", "apple")
	s.update(Summary{Added: 3, Documents: 3}, ".")
	s.write("l.jsonl.gz", whole[:12])
	s.update(Summary{Unchanged: 1, Documents: 3}, ".")
	s.skipped("l.jsonl.gz:0: it can't be read: the file is cut off")

	longer := zipped(line(3, "nut") + line(1, strings.Repeat("lime ", 50_000)) + line(2, "melon"))
	s.write("l.jsonl.gz", longer[:len(longer)/2])
	s.update(Summary{Added: 1, Unchanged: 1, Documents: 4}, ".")
	s.skipped("l.jsonl.gz:2: the file is cut off; only the lines before this one were read")
	s.finds("lime melon nut", "1 2 3")
}

func TestAnIDHasOneDocument(t *testing.T) {
	s := newShelf(t, "d/b.jsonl", line("x", "berry"), "other.jsonl", line("x", "olive")+line("y", "yam"))
	s.update(Summary{Added: 1, Documents: 1}, "d")
	s.update(Summary{Added: 1, Documents: 2}, "other.jsonl")
	s.skipped(`other.jsonl:1: the id "x" is taken`)

	must.NoError(t, os.Rename(s.at("d/b.jsonl"), s.at("d/a.jsonl")))
	s.update(Summary{Unchanged: 1, Documents: 2}, "d")
	must.NoError(t, os.RemoveAll(s.at("d")))
	s.update(Summary{Updated: 1, Unchanged: 1, Documents: 2}, "other.jsonl")
	s.finds("berry olive", "x")

	// The same relative path from another folder is another file.
	top := s.dir
	s.write("a.md", "apple", "sub/a.md", "anise")
	s.update(Summary{Added: 1, Documents: 3}, "a.md")
	s.dir = s.at("sub")
	s.update(Summary{Added: 1, Documents: 4}, "a.md")
	s.update(Summary{Unchanged: 1, Documents: 4}, "a.md")
	real, err := filepath.EvalSymlinks(top)
	must.NoError(t, err)
	s.finds("anise", filepath.ToSlash(real)+"/sub/a.md")
	s.finds("apple", "a.md")
}

func TestAnUpdatedIndexRanksAsAFreshOne(t *testing.T) {
	var before, after string
	for i := range 25 {
		before += line(24-i, strings.Repeat("reed ", i)+"marsh")
		after += line(i, strings.Repeat("marsh ", i%4)+"reed bed")
	}
	updated, fresh := newShelf(t, "l.jsonl", before+line("gone", "marsh")), newShelf(t, "l.jsonl", after)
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
	s := newShelf(t, "a.md", "apple", "b.md", "apple")
	s.update(Summary{Added: 2, Documents: 2}, ".")
	s.write("a.md", "anise", "b.md", "anise")
	x, err := Open(t.Context(), s.path)
	must.NoError(t, err)
	defer x.Close()
	other := &shelf{Index: x, t: t}

	ctx, stop := context.WithCancel(t.Context())
	request := Request{Dir: s.dir, Paths: []string{"."}, Progress: func(string, Summary) { stop() }}
	if _, err := s.Update(ctx, request); !errors.Is(err, context.Canceled) {
		t.Errorf("a stopped update gives %v", err)
	}
	request.Progress = func(string, Summary) {
		other.finds("apple", "a.md b.md")
		if _, err := other.Update(t.Context(), Request{Paths: []string{s.dir}}); !strings.Contains(fmt.Sprint(err), "another process is changing it") {
			t.Errorf("a second update gives %v", err)
		}
	}
	summary, err := s.Update(t.Context(), request)
	if must.NoError(t, err); summary.Updated != 2 {
		t.Errorf("the stopped update left %+v", summary)
	}
	other.finds("apple", "")
	other.finds("anise", "a.md b.md")
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	s := newShelf(t, "notes.txt", "Not a database, and long enough for SQLite to look at.", "empty/x.png", "")
	if _, err := Create(t.Context(), s.at("notes.txt")); !errors.Is(err, errForeign) {
		t.Errorf("a text file gives %v", err)
	}
	s.update(Summary{}, "empty")
	for _, path := range []string{s.path, s.at("absent")} {
		if _, err := Open(t.Context(), path); !errors.Is(err, ErrNone) {
			t.Errorf("%s gives %v", path, err)
		}
	}
	_, err := s.db.Exec("CREATE TABLE theirs (x)")
	must.NoError(t, err)
	if _, err := Create(t.Context(), s.path); !errors.Is(err, errForeign) {
		t.Errorf("another program's database gives %v", err)
	}
}
