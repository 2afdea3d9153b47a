package audit

import (
	"slices"
	"strings"
	"testing"
)

func TestTheDefaultBudget(t *testing.T) {
	report := auditor(t).Audit(talk(slices.Repeat([]string{"look"}, 1001)...))
	if got := verdicts(report); got != strings.Repeat("allow, ", 1000)+"deny:the budget is spent" {
		t.Errorf("%d calls were allowed, and the verdicts end in %q", strings.Count(got, "allow"), got[max(len(got)-100, 0):])
	} else if reason := report.Calls[1000].Reason; !strings.Contains(reason, "tool_calls: 1000") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestTheMostExamples(t *testing.T) {
	a, s := auditor(t), NewSummary()
	for i, want := range []int{1, 2, 3, 3} {
		line := talk(pay1 + " Error")
		line.Number = i + 1
		s.Add(a.Audit(line))
		if g := s.Groups()[0]; len(g.Examples) != want || g.Calls != i+1 {
			t.Errorf("after %d transcripts, the rule has %+v", i+1, g)
		}
	}
}
