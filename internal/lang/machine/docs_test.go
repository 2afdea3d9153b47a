package machine

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func reference(t *testing.T) string {
	t.Helper()
	var pages string
	for _, name := range []string{"reference/machines.md", "reference/expressions.md", "reference/agents.md", "guides/claims.md", "reference/health.md", "guides/guard.md"} {
		page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", name))
		if err != nil {
			t.Fatal(err)
		}
		pages += string(page)
	}
	return pages
}

func TestReferenceOpensWithAMachineThatLoads(t *testing.T) {
	_, rest, _ := strings.Cut(reference(t), "```yaml")
	source, _, _ := strings.Cut(rest, "```")
	expect(t, load(t, source).Name, "close-ticket")
}

func TestReferenceNamesEveryKey(t *testing.T) {
	page, root := reference(t), fileSchema(t).Source
	words := sorted(expr.Names)
	for _, def := range root.Get("$defs").With("machine", root).Fields {
		if properties := def.Value.Get("properties"); properties != nil {
			for _, f := range properties.Fields {
				words = append(words, f.Key)
			}
		}
	}
	for _, word := range sorted(words) {
		if !regexp.MustCompile("(`|{|, )" + word + "[`:,}]").MatchString(page) {
			t.Errorf("the reference lacks %s", word)
		}
	}
}
