package eval

import (
	"encoding/xml"
	"fmt"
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
}

type junitFailure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit gives a suite for each category, and one of the regressions if there are any.
func (r *Report) JUnit() ([]byte, error) {
	top, suites := &junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: text.Inert(r.Machine.Name)}, map[string]*junitSuite{}
	add := func(suite, name string, ms float64, failure *junitFailure) {
		if suites[suite] == nil {
			suites[suite] = &junitSuite{Name: text.Inert(suite)}
			top.Suites = append(top.Suites, suites[suite])
		}
		s := suites[suite]
		s.Cases = append(s.Cases, junitCase{text.Inert(name), top.Name + "." + s.Name, fmt.Sprintf("%.3f", ms/1000), failure})
		s.Tests, top.Tests = s.Tests+1, top.Tests+1
		if failure != nil {
			s.Failures, top.Failures = s.Failures+1, top.Failures+1
		}
	}
	for _, c := range r.Cases {
		var ms float64
		for _, run := range c.Runs {
			ms += run.LatencyMS
		}
		add(c.Category, c.ID, ms, c.junitFailure())
	}
	if r.Comparison != nil {
		for _, change := range r.Comparison.Regressions {
			add("regressions", change.Kind+" "+change.Name, 0, &junitFailure{Type: "regression", Message: text.Inert(change.String())})
		}
	}
	data, err := xml.MarshalIndent(top, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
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
