package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestList(t *testing.T) {
	p := newProject(t, "files/b.txt", "", "files/a/c.txt", "", "files/.hidden", "")
	p.gives("list", args{}, `{"listed":{".":{"names":["a/","b.txt"],"next":null}}}`)
	p.gives("list", args{"path": "./a/"}, `{"listed":{"a":{"names":["c.txt"],"next":null}}}`)
	p.fails("list", args{"path": "b.txt"}, "not a folder")
	p.fails("list", args{"path": "missing"}, "missing: ")
	p.fails("list", args{"offset": 3}, "past the end")

	for i := range maxPageNames {
		must.NoError(p.t, os.WriteFile(p.path(fmt.Sprint("files/a/", i)), nil, 0o644))
	}
	first := result[listResult](p, "list", args{"path": "a"}).Listed["a"]
	if len(first.Names) != maxPageNames || first.Next == nil {
		t.Fatalf("the first page has %d names, and next is %v", len(first.Names), first.Next)
	}
	p.gives("list", args{"path": "a", "offset": *first.Next}, `{"listed":{"a":{"names":["c.txt"],"next":null}}}`)
}

func TestReadTakesTextAsPeopleSaveIt(t *testing.T) {
	for _, saved := range []string{"é\nb\n", "é\rb\r", "\ufeffé\r\nb\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		p := newProject(t, "files/a.txt", saved)
		p.gives("read", args{"path": "./a.txt"}, `{"read":{"a.txt":{"text":"é\nb\n","offset":0,"next":null}}}`)
		p.gives("search", args{"text": "B"}, `{"found":{"B":{".":{"matches":[{"path":"a.txt","line":2,"offset":3,"text":"b"}],"more":false,"skipped":0}}}}`)
	}
}

func TestReadRefuses(t *testing.T) {
	p := newProject(t, "files/latin", "caf\xe9", "files/binary", "a\x00b", "files/huge", "", "files/empty", "")
	must.NoError(p.t, os.Truncate(p.path("files/huge"), maxFileBytes+1))
	for path, why := range map[string]string{"latin": "UTF-8", "binary": "not text", "huge": "limit of 16 MiB", ".": "is a folder", "missing": "missing: "} {
		p.fails("read", args{"path": path}, why)
	}
	p.fails("read", args{"path": "empty", "offset": 1}, "past the end")
	p.gives("read", args{"path": "empty"}, `{"read":{"empty":{"text":"","offset":0,"next":null}}}`)
	p.fails("search", args{"path": "latin", "text": "caf"}, "UTF-8")
	p.gives("search", args{"text": "a"}, `{"found":{"a":{".":{"matches":[],"more":false,"skipped":3}}}}`)
}

func TestPagesJoinUpWithoutSplittingACharacter(t *testing.T) {
	whole := strings.Repeat("語", maxPageBytes-1)
	p := newProject(t, "files/long", whole)
	joined := ""
	for next := new(0); next != nil; {
		page := result[readResult](p, "read", args{"path": "long", "offset": *next}).Read["long"]
		if page.Text == "" || len(page.Text) > maxPageBytes || page.Offset != len(joined) {
			t.Fatalf("the page at %d has %d bytes, from %d", *next, len(page.Text), page.Offset)
		}
		joined, next = joined+page.Text, page.Next
	}
	if joined != whole {
		t.Error("the pages are not the file")
	}
}

func TestSearch(t *testing.T) {
	far := strings.Repeat("é", 5000)
	p := newProject(t, "files/a", "x\nA.C\nabc\n", "files/sub/long", "x\n"+far+"needle"+far,
		"files/fifty", strings.Repeat("50\n", maxMatches), "files/more", strings.Repeat("51\n", maxMatches+1))
	p.gives("search", args{"text": "a.c", "path": "a"}, `{"found":{"a.c":{"a":{"matches":[{"path":"a","line":2,"offset":2,"text":"A.C"}],"more":false,"skipped":0}}}}`)
	p.gives("search", args{"text": "abc", "path": "sub"}, `{"found":{"abc":{"sub":{"matches":[],"more":false,"skipped":0}}}}`)

	m := result[searchResult](p, "search", args{"text": "needle"}).Found["needle"]["."].Matches[0]
	near := strings.Repeat("é", contextChars)
	page := result[readResult](p, "read", args{"path": m.Path, "offset": m.Offset}).Read["sub/long"]
	if m.Text != near+"needle"+near+"…" || !strings.HasPrefix(page.Text, near+"needle") {
		t.Errorf("the match is %+v, and its page starts %.120q", m, page.Text)
	}
	for text, more := range map[string]bool{"50": false, "51": true} {
		if found := result[searchResult](p, "search", args{"text": text}).Found[text]["."]; len(found.Matches) != maxMatches || found.More != more {
			t.Errorf("%s has %d matches, and more is %v", text, len(found.Matches), found.More)
		}
	}
	for _, text := range []string{"", "a\nb", strings.Repeat("a", maxQueryChars+1)} {
		p.fails("search", args{"text": text}, "one line of 1 to 200")
	}
}

func TestSearchFindsCasesOfAnotherLength(t *testing.T) {
	before := strings.Repeat("ſ", 150)
	p := newProject(t, "files/a", before+"\u212aΣσς語"+strings.Repeat("x", 101))
	for _, text := range []string{"kσσσ語", "KςΣΣ語"} {
		m := result[searchResult](p, "search", args{"text": text}).Found[text]["."].Matches
		if want := (match{"a", 1, 100, before[100:] + "\u212aΣσς語" + strings.Repeat("x", 100) + "…"}); len(m) != 1 || m[0] != want {
			t.Errorf("%s gives %+v", text, m)
		}
	}
}

func TestWrite(t *testing.T) {
	p := newProject(t, "files/old", "a longer text", "files/locked", "kept")
	for range 2 {
		p.gives("write", args{"path": "new//deep/a", "text": "abc"},
			`{"written":{"new/deep/a":{"bytes":3,"sha256":"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}}}`)
	}
	p.holds("files/new/deep/a", "abc")

	must.NoError(p.t, os.Chmod(p.path("files/old"), 0o770))
	result[writeResult](p, "write", args{"path": "old", "text": "a\r\n"})
	p.holds("files/old", "a\r\n")
	if info, _ := os.Stat(p.path("files/old")); info.Mode().Perm() != 0o770 && runtime.GOOS != "windows" {
		t.Errorf("the permissions are now %v", info.Mode())
	}

	must.NoError(p.t, os.Chmod(p.path("files/locked"), 0o444))
	for path, why := range map[string]string{"locked": "read-only", "new": "only a regular file", "": "only a regular file", "fresh/": "names a folder", "old/a": "old/a: "} {
		p.fails("write", args{"path": path, "text": "x"}, why)
	}
	p.fails("write", args{"path": "old", "text": "\x00"}, "NUL")
	p.holds("files/locked", "kept")
	p.holds("files/old", "a\r\n")
}

func TestAStoppedWriteLeavesNothing(t *testing.T) {
	p := newProject(t, "files/a", "old")
	root, err := openFolder(p.dir, "files")
	must.NoError(p.t, err)
	defer root.Close()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if _, err := write(ctx, root, writeArgs{Path: "a", Text: "new"}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	p.holds("files/a", "old")
	if entries, _ := os.ReadDir(p.path("files")); len(entries) != 1 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestAReaderSeesOldOrNew(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file can't be replaced")
	}
	texts := []string{strings.Repeat("a", 200_000), strings.Repeat("b", 100_000)}
	p, done := newProject(t, "files/a", texts[0]), make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 10 && err == nil; i++ {
			_, err = p.try("write", args{"path": "a", "text": texts[i%2]})
		}
		done <- err
	}()
	for len(done) == 0 && !t.Failed() {
		if got, err := os.ReadFile(p.path("files/a")); !slices.Contains(texts, string(got)) {
			t.Errorf("a reader saw %d bytes (%v)", len(got), err)
		}
	}
	must.NoError(p.t, <-done)
}
