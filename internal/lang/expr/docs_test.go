package expr_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/testing/manual"
)

func TestReferenceHasEveryName(t *testing.T) {
	code := manual.Read(t, "docs/reference/expressions.md").Code
	for _, name := range expr.Names {
		if !slices.Contains(code, name) {
			t.Errorf("the page lacks the name %s", name)
		}
	}
}

func TestReferenceHasAWorkingExampleOfEveryFunction(t *testing.T) {
	var examples string
	for _, table := range manual.Read(t, "docs/reference/expressions.md").Tables {
		if table.Header[0] != "Example" {
			continue
		}
		for _, row := range table.Rows {
			source, want := row[0], row[1]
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
