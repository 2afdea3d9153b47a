package patch

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestApply(t *testing.T) {
	for _, c := range [][4]string{
		{"a\nb", "a", "c", "c\nb"},
		{"a\nb", "b", "b\nc", "a\nb\nc"},
		{"a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"a\r\nb\r\n", "a\r\n", "x\r\ny\n", "x\r\ny\r\nb\r\n"},
		{"a\nb\n", "a\n", "x\r\n", "x\nb\n"},
		{"a\r\nb\nc", "b\n", "x\r\ny\n", "a\r\nx\r\ny\nc"},
		{"\ufeffa\n", "a", "b", "\ufeffb\n"},
		{"", "", "filled", "filled"},
		{"a\r\nb\n", "a\nb", "", "error: old is not in the file"},
		{"aaa", "aa", "b", "error: old is in the file more than once"},
		{"a", "", "b", "error: an empty old creates a file"},
		{"a", "a", "\x00", "error: new holds NUL"},
		{"a", "a", strings.Repeat("a", maxFileBytes+1), "error: the file would be over the limit"},
	} {
		if got, err := replace("f", c[1], c[2])[0].apply(&c[0]); err != nil {
			mentions(t, "error: "+err.Error(), c[3])
		} else {
			equal(t, *got, c[3])
		}
	}
}

func TestAnEditKeepsAllThatItDoesNotName(t *testing.T) {
	piece := rapid.StringOf(rapid.RuneFrom([]rune("ab\r\n")))
	rapid.Check(t, func(t *rapid.T) {
		before, after := piece.Draw(t, "before"), piece.Draw(t, "after")
		got, err := replace("f", "X", "Y")[0].apply(new(before + "X" + after))
		if err != nil || *got != before+"Y"+after {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestPathsThatAreNeverEdited(t *testing.T) {
	for _, name := range []string{
		"", ".", "/etc/passwd", "../x", "a/../b", "./a", "a//b", "a/", `a\b`, "a\x00", "a\xff", strings.Repeat("n", 256),
		".git", ".git/config", ".GIT/hooks/pre-commit", "a/.Git/x", ".git./x", ".git /x", "GIT~1/x", ".g\u200cit/x", ".git::$INDEX_ALLOCATION/x",
	} {
		if checkPath(name) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
	for _, name := range []string{".github/x", ".gitignore", "a.git/b", "..a"} {
		must.NoError(t, checkPath(name))
	}
}

func TestSelection(t *testing.T) {
	tree := map[string]entry{"pages/[id].js": {}, "lib/a/b.go": {}}
	s, err := selectFiles([]string{"pages/[id].js", "./lib/", "*.py", "src/**/*.go", "new.txt"}, tree)
	must.NoError(t, err)
	for name, want := range map[string]bool{
		"pages/[id].js": true, "lib/c.go": true, "a.py": true, "src/a.go": true, "src/x/y/a.go": true, "new.txt": true,
		"pages/i.js": false, "library.go": false, "tests/a.py": false, "A.PY": false, "new.txt/x": false,
	} {
		if s.has(name) != want {
			t.Errorf("%s is selected: %v", name, !want)
		}
	}
	for _, name := range []string{"/a", "../*", "[", "."} {
		_, err := selectFiles([]string{name}, tree)
		mentions(t, err, "files has")
	}
}

func TestWhatIsShownAndWhatIsRefused(t *testing.T) {
	p := newProject(t, "src/a", "one\r\n", "src/bin", "\x00", "src/latin", "\xe9", "src/link@", "../test", "src/up@", "..",
		"src/big", strings.Repeat("x", maxFileBytes+1), "src/lfs", "pointer", "src/\xff", "", ".gitattributes", "lfs filter=lfs\n", "test", "assert\n")
	p.git("update-index", "--add", "--cacheinfo", "160000,"+p.base().Commit+",src/sub")
	p.git("commit", "-qm", "Add a submodule")
	p.write("src/a", "uncommitted")
	p.files = []string{"src"}
	p.untouched(func() {
		s, err := invoke[*source](p, "read", readArgs{`re:po "1"`, p.files})
		must.NoError(t, err)
		equal(t, fmt.Sprint(s.Base, s.Files), fmt.Sprint(p.base(), []shownFile{{"src/a", "one\n"}}))
		mentions(t, s.Skipped, "big over the limit", "bin binary", "latin binary, or not UTF-8", "lfs converted", "link a symbolic link", "sub a submodule", "whose name")
	})
	for problem, edits := range map[string][]edit{
		`"test" is not among`:                 replace("test", "assert", ""),
		"not a path inside":                   replace("src/../test", "assert", ""),
		"is under .git":                       replace("src/.GIT/config", "", "x"),
		"as it is a symbolic link":            replace("src/link", "test", "x"),
		`"src/up", which is a symbolic link`:  replace("src/up/new", "", "x"),
		`"src/sub", which is a submodule`:     replace("src/sub/new", "", "x"),
		"as it is binary":                     remove("src/bin"),
		`can't be made, as there is "src/a"`:  replace("src/A", "", "x"),
		`can't be made, as there is "src/n/x`: slices.Concat(replace("src/n/x", "", "x"), replace("src/n", "", "x")),
		"no such file to delete":              remove("src/none"),
		"give both old and new":               {{Path: "src/a", Old: new("one")}},
		"change nothing":                      replace("src/a", "one", "one"),
	} {
		p.fail(problem, edits)
	}
}

func TestFilesKeepTheirForm(t *testing.T) {
	odd := []string{"-rf", "sp ace ", "é/日本", `q"uote`, "line\nbreak\t", "[g]?*b", ":(top)x"}
	files := []string{"crlf", "a\r\nb\r\n", "bare", "a\nb", "run*", "a\n", "private", "a\n", "gone/deep/last", "a\n", "empty", "",
		"link@", "crlf", "bin", "\x00\xff", "hidden", "a \n\n", ".gitattributes", "hidden -diff export-ignore\n"}
	edits := slices.Concat(replace("crlf", "a\n", "x\ny\n"), replace("bare", "a", "x"), replace("bare", "b", "y"), replace("run", "a", "x"),
		replace("private", "a", "x"), remove("gone/deep/last"), remove("empty"), replace("new/deep/empty", "", ""), replace("hidden", "a", "in plain sight"))
	for _, name := range odd {
		files, edits = append(files, name, "a\n"), append(edits, replace(name, "a", "x")...)
	}
	p := newProject(t, files...)
	p.git("config", "apply.whitespace", "fix")
	must.NoError(t, os.Chmod(p.path("private"), 0o600))
	args := p.pass(edits, "test -x run && test -L link && test -s bin && test -s hidden && ! test -e gone && ! test -e .git && grep -q y crlf")
	mentions(t, args.Diff, "+in plain sight \n", `\ No newline at end of file`, "b/é/日本")
	p.commit(args)
	p.git("diff-files", "--quiet")
	p.wantStatus("")
	equal(t, p.content("crlf")+p.content("bare")+p.content("new/deep/empty"), "x\r\ny\r\nb\r\nx\ny")
	for _, name := range odd {
		equal(t, p.content(name), "x\n")
	}
	mentions(t, snapshot(t, p.dir, false), `"/private" -rw-------`, `"/run" -rwx`)
	if exists(p.path("gone")) || exists(p.path("empty")) {
		t.Error("a deleted file or its folder is still there")
	}
}

func TestConvertedLineEnds(t *testing.T) {
	p := newProject(t, "old", "a\r\n")
	p.git("config", "core.autocrlf", "true")
	p.write("crlf", "a\r\n", "lf", "a\n")
	p.commitAll()
	p.commit(p.pass(slices.Concat(replace("old", "a", "x\ny"), replace("crlf", "a", "x\ny"), replace("lf", "a", "x\ny"), replace("new", "", "x\r\ny\n"))))
	for name, want := range map[string][2]string{"old": {"\r\n", "\r\n"}, "crlf": {"\n", "\r\n"}, "lf": {"\n", "\n"}, "new": {"\n", "\r\n"}} {
		equal(t, p.git("cat-file", "blob", "HEAD:"+name), "x"+want[0]+"y"+want[0])
		equal(t, p.content(name), "x"+want[1]+"y"+want[1])
	}
	p.wantStatus("")
}
