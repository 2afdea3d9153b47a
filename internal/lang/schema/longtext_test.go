package schema

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/semantics"
)

func TestAPatternIsChargedForItsText(t *testing.T) {
	long := strings.Repeat("a", 500_000)
	for pattern, want := range map[string]error{"[a-z0-9.]{1,255}@[a-z]+": errTooManySteps, "^[a-z]*$": nil} {
		var report document.Report
		s := CompileUnder(semantics.Present, semantics.Present.Dialect().JSON(fmt.Appendf(nil, `{"type": "string", "pattern": %q}`, pattern), &report), &report)
		if err := s.Check(long); !errors.Is(err, want) {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
}
