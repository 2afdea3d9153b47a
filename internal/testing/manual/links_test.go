package manual

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const index = "docs/README.md"

// pageInCode matches a page's path in a comment or a message.
var pageInCode = regexp.MustCompile(`\bdocs/[\w/-]+\.md`)

// filesIn lists the files that are the project's own, without what tools have installed beside them.
func filesIn(repo fs.FS) (names []string) {
	_ = fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			panic(err)
		case !entry.IsDir():
			names = append(names, name)
		case name != "." && (base[0] == '.' || base == "node_modules" || base == "dist"):
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// problemsIn lists the links that lead nowhere, the pages that code names and that are
// not there, and the pages of the manual that its index lacks.
func problemsIn(repo fs.FS) (problems []string) {
	names, pages := filesIn(repo), map[string]*Page{}
	for _, name := range names {
		if path.Ext(name) == ".md" {
			pages[name] = parse(must.Value(fs.ReadFile(repo, name)))
		}
	}
	indexed := map[string]bool{index: true}
	for _, name := range names {
		if page := pages[name]; page != nil {
			for _, link := range page.Links {
				target, found := follow(repo, pages, name, link)
				if !found {
					problems = append(problems, name+" has a broken link to "+link)
				}
				indexed[target] = indexed[target] || name == index
			}
		} else if path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
			for _, named := range pageInCode.FindAllString(string(must.Value(fs.ReadFile(repo, name))), -1) {
				if pages[named] == nil {
					problems = append(problems, name+" names a missing page, "+named)
				}
			}
		}
	}
	for _, name := range names {
		if pages[name] != nil && strings.HasPrefix(name, "docs/") && !indexed[name] {
			problems = append(problems, "the index lacks "+name)
		}
	}
	return problems
}

// follow gives the file that a page's link leads to, and whether that and its anchor exist.
// A link to another site is taken on trust.
func follow(repo fs.FS, pages map[string]*Page, from, link string) (target string, found bool) {
	to, err := url.Parse(link)
	if err != nil || to.IsAbs() {
		return "", err == nil
	}
	target = from
	if to.Path != "" {
		target = path.Join(path.Dir(from), to.Path)
	}
	if page := pages[target]; page != nil {
		return target, to.Fragment == "" || slices.Contains(page.Anchors, to.Fragment)
	}
	_, err = fs.Stat(repo, target)
	return target, err == nil
}

func TestNoLinkIsBrokenAndTheIndexHasEveryPage(t *testing.T) {
	for _, problem := range problemsIn(os.DirFS(testenv.Root())) {
		t.Error(problem)
	}
}

func TestEachKindOfProblemIsFound(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	got := problemsIn(fstest.MapFS{
		index:            file("[a](a.md#what-can't) [a](a.md#what-cant-run-1) [code](../main.go) [site](https://example.com/x) `[not](one.md)`"),
		"docs/a.md":      file("# What can't `run`\r\n\r\n# What can't `run`\r\n\r\n[self](#what-cant-run) [b](b.md) [gone](#gone)\r\n"),
		"docs/b.md":      file("| Table |\n|---|\n| ![picture](gone.png) [out](../../main.go) |\n"),
		"main.go":        file("// See docs/a.md and docs/gone.md."),
		".venv/other.md": file("[gone](gone.md)"),
	})
	want := []string{
		"docs/README.md has a broken link to a.md#what-can't",
		"docs/a.md has a broken link to #gone",
		"docs/b.md has a broken link to gone.png",
		"docs/b.md has a broken link to ../../main.go",
		"main.go names a missing page, docs/gone.md",
		"the index lacks docs/b.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the problems are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEveryGuideStartsWithSomethingToRun(t *testing.T) {
	repo := os.DirFS(testenv.Root())
	for _, name := range must.Value(fs.Glob(repo, "docs/guides/*.md")) {
		opening, _, _ := strings.Cut(string(must.Value(fs.ReadFile(repo, name))), "\n## ")
		runnable := func(b Block) bool { return slices.Contains([]string{"sh", "console", "go", "python"}, b.Language) }
		if !slices.ContainsFunc(parse([]byte(opening)).Blocks, runnable) {
			t.Errorf("%s has no command or program before its first section", name)
		}
	}
}
