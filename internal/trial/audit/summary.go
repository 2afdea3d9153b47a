package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

// The bounds on what a summary keeps of each group.
const (
	maxExamples  = 3
	maxArgsChars = 160
	maxWhyChars  = 300
	maxToolChars = 60
)

// Summary adds up reports. Its size depends on the machine, and not on their number.
type Summary struct {
	// Transcripts leaves out the Bad lines. Stopped have a call that was not allowed.
	Transcripts, Bad, Stopped int
	Calls                     map[Decision]int
	// These are the sums of the reports' fields.
	Unanswered, Orphans, Unperformed, Unheard, Repeated int
	// Undecoded has the calls whose results look like JSON, and stayed text.
	Undecoded Group

	groups  map[Ground]*Group
	endings map[Ending]*Ended
}

// Ground is why calls were stopped: by a rule, or else by another Check of the gate.
type Ground struct {
	Decision    Decision
	Rule, Check string
	// Erred says that the rule could not be evaluated.
	Erred bool
}

// Group is the calls that were stopped on one ground. A call may be in several.
type Group struct {
	Ground
	Calls, Transcripts int
	// Examples are from the first few transcripts.
	Examples []Example
	last     *Report
}

// Example is one call, clipped. Its text is a transcript's, and is not to be trusted.
type Example struct {
	File               string
	Line, Index        int
	Tool, Args, Reason string
}

// Ended is the runs that came to one ending. File, Line and Problem are the first one's.
type Ended struct {
	Ending
	Runs, Line    int
	File, Problem string
}

// NewSummary gives a summary of nothing.
func NewSummary() *Summary {
	return &Summary{Calls: map[Decision]int{}, groups: map[Ground]*Group{}, endings: map[Ending]*Ended{}}
}

// Add counts one report.
func (s *Summary) Add(r *Report) {
	if r.Error != "" {
		s.Bad++
		return
	}
	s.Transcripts++
	s.Unanswered, s.Orphans = s.Unanswered+r.Unanswered-len(r.late), s.Orphans+r.Orphans
	s.Unperformed, s.Unheard = s.Unperformed+r.Unperformed, s.Unheard+r.Unheard
	s.Repeated += r.Repeated
	for _, c := range r.late {
		if c.Undecoded != "" {
			s.Undecoded.add(r, &c, c.Undecoded)
		}
	}
	if slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Decision != Allow }) {
		s.Stopped++
	}
	for _, c := range r.Calls {
		s.Calls[c.Decision]++
		if c.Undecoded != "" {
			s.Undecoded.add(r, &c, c.Undecoded)
		}
		for _, o := range c.objections {
			s.countObjection(r, &c, c.Decision, o)
		}
		for _, o := range c.Observed {
			s.countObjection(r, &c, Observe, core.Objection{Rule: o.Rule, Reason: o.Reason})
		}
	}
	e := s.endings[r.Ending]
	if e == nil {
		e = &Ended{Ending: r.Ending, File: r.File, Line: r.Line, Problem: clip(r.Problem, maxWhyChars)}
		s.endings[r.Ending] = e
	}
	e.Runs++
}

func (s *Summary) countObjection(r *Report, c *Call, d Decision, o core.Objection) {
	ground := Ground{Decision: d, Rule: o.Rule, Erred: o.Erred()}
	if o.Rule == "" {
		ground.Check = checkOf(o.Reason)
	}
	g := s.groups[ground]
	if g == nil {
		g = &Group{Ground: ground}
		s.groups[ground] = g
	}
	g.add(r, c, o.Reason)
}

func (g *Group) add(r *Report, c *Call, reason string) {
	g.Calls++
	if g.last == r {
		return
	}
	g.last = r
	g.Transcripts++
	if g.Transcripts <= maxExamples {
		g.Examples = append(g.Examples, Example{r.File, r.Line, c.Index, clip(c.Tool, maxToolChars), clip(c.args, maxArgsChars), clip(reason, maxWhyChars)})
	}
}

// clip copies, so that an example does not keep its transcript in memory.
func clip(s string, n int) string { return strings.Clone(text.Clip(s, n)) }

// checks name the gate's other refusals by how their reasons begin. They only sort
// a summary.
var checks = [][2]string{
	{"no tool ", "the tool is not offered"},
	{"bad arguments", "bad arguments"},
	{"once:", "once"},
	{"bind:", "bind"},
	{"the run has ended", "the run has ended"},
	{"the run's budget", "the budget is spent"},
}

func checkOf(reason string) string {
	for _, check := range checks {
		if strings.HasPrefix(reason, check[0]) {
			return check[1]
		}
	}
	return "past a limit"
}

// Groups lists the grounds on which calls were stopped, the commonest first.
func (s *Summary) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Examples[0].Reason, b.Examples[0].Reason))
	})
}

// Endings lists how the runs ended, the commonest first.
func (s *Summary) Endings() []*Ended {
	return slices.SortedFunc(maps.Values(s.endings), func(a, b *Ended) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.File, b.File), a.Line-b.Line) })
}

// Silent names the machine's rules and limits that objected to nothing.
func (s *Summary) Silent(m *machine.Machine) (names []string) {
	spoke := map[string]bool{}
	for ground := range s.groups {
		spoke[ground.Rule] = true
	}
	for _, rule := range m.Rules {
		if !spoke[rule.Name] {
			names = append(names, rule.Name)
		}
	}
	for _, limit := range m.Limits {
		if !spoke[limit.Name] {
			names = append(names, limit.Name)
		}
	}
	return names
}
