package document_test

import (
	"errors"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
)

func TestReportIsInFileOrderWithoutRepeats(t *testing.T) {
	report := &document.Report{File: "f"}
	if err := report.Err(); err != nil {
		t.Fatalf("an empty report gives %v", err)
	}
	for _, at := range []document.Pos{{Line: 10, Column: 2}, {Line: 9}, {Line: 10, Column: 1}, {}, {Line: 9}} {
		report.Addf(at, "wrong")
	}
	if got, want := report.Err().Error(), "f: wrong\nf:9: wrong\nf:10:1: wrong\nf:10:2: wrong"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestReportSaysThatItStopped(t *testing.T) {
	report := &document.Report{File: "f"}
	for line := range 1000 {
		report.Addf(document.Pos{Line: line + 1}, "wrong")
	}
	problems, _ := errors.AsType[document.Problems](report.Err())
	if len(problems) != 201 || problems[200].String() != "f: stopped after 200 problems" {
		t.Errorf("got %d problems, ending in %v", len(problems), problems[len(problems)-1])
	}
}

func TestProblemsCannotControlATerminal(t *testing.T) {
	report := &document.Report{File: "f"}
	report.Addf(document.Pos{}, "the state %s is unreachable", "a\n\x1b[2J")
	if got, want := report.Err().Error(), `f: the state a\n\x1b[2J is unreachable`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
