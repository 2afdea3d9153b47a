package expr_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestReferenceHasAWorkingExampleOfEveryFunction(t *testing.T) {
	page := string(must.Value(os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "expressions.md"))))
	var examples string
	for _, table := range regexp.MustCompile(`\| Example \| Gives .*\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(page, -1) {
		for row := range strings.Lines(table[1]) {
			cells := strings.Split(row, "|")
			source, want := strings.Trim(cells[1], " `"), strings.Trim(cells[2], " `")
			examples += " " + source
			got := run(t, source)
			if strings.HasPrefix(got, "run: ") && want == "an error" {
				continue
			}
			if parsed, err := value.Parse([]byte(want)); err != nil || string(value.Canonical(parsed)) != got {
				t.Errorf("%s gives %s, and the page says %s", source, got, want)
			}
		}
	}
	for _, name := range expr.Functions() {
		if !regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\(`).MatchString(examples) {
			t.Errorf("the page has no example of %s", name)
		}
	}
}
