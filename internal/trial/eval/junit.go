package eval

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

type junitSuite struct {
	XMLName  xml.Name
	Name     string        `xml:"name,attr"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
	Cases    []junitCase   `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped *junitFailure `xml:"skipped"`
}

type junitFailure struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit gives a suite for each category, and one of the regressions if there are any.
func (r *Report) JUnit() ([]byte, error) {
	top := newJUnit(r.Machine.Name)
	for _, c := range r.Cases {
		top.add(c.Category, c.junitCase())
	}
	if r.Comparison != nil {
		for _, change := range r.Comparison.Regressions {
			failure := &junitFailure{Type: "regression", Message: text.Inert(change.String())}
			top.add("regressions", junitCase{Name: change.Kind + " " + change.Name, Time: "0.000", Failure: failure})
		}
	}
	return top.marshal()
}

// JUnit gives a suite for each of the reports, named after its file.
func JUnit(reports []*Report) ([]byte, error) {
	top := newJUnit("pawl")
	for _, r := range reports {
		for _, c := range r.Cases {
			top.add(r.Dataset.Name, c.junitCase())
		}
	}
	return top.marshal()
}

func newJUnit(name string) *junitSuite {
	return &junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: text.Inert(name)}
}

// add puts a case in one of the suites under top.
func (top *junitSuite) add(suite string, c junitCase) {
	suite = text.Inert(suite)
	i := slices.IndexFunc(top.Suites, func(s *junitSuite) bool { return s.Name == suite })
	if i < 0 {
		i, top.Suites = len(top.Suites), append(top.Suites, &junitSuite{Name: suite})
	}
	s := top.Suites[i]
	c.Name, c.Class = text.Inert(c.Name), top.Name+"."+suite
	s.Cases, s.Tests, top.Tests = append(s.Cases, c), s.Tests+1, top.Tests+1
	if c.Failure != nil {
		s.Failures, top.Failures = s.Failures+1, top.Failures+1
	}
}

func (top *junitSuite) marshal() ([]byte, error) {
	data, err := xml.MarshalIndent(top, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func (c *Result) junitCase() junitCase {
	var ms float64
	for _, run := range c.Runs {
		ms += run.LatencyMS
	}
	out := junitCase{Name: c.ID, Time: fmt.Sprintf("%.3f", ms/1000)}
	switch {
	case c.KnownFailure():
		out.Skipped = &junitFailure{Message: text.Inert(c.Verdict())}
	case c.Mended():
		out.Failure = &junitFailure{Type: "mended", Message: c.Verdict()}
	default:
		out.Failure = c.junitFailure()
	}
	return out
}

func (c *Result) junitFailure() *junitFailure {
	run := c.FirstFailure()
	if run == nil {
		return nil
	}
	lines := append(run.reasons(), "The run "+run.Run+": "+run.Ending(), "The case: "+c.Verdict())
	for i, line := range lines {
		lines[i] = text.Inert(line)
	}
	return &junitFailure{Type: text.Inert(c.Class), Message: lines[0], Text: strings.Join(lines, "\n")}
}
