package fuzz

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/testing/must"
)

// files reads the files that a pattern matches. There must be at least one.
func files(t testing.TB, pattern string) (all [][]byte) {
	names, _ := filepath.Glob(pattern)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must.NoError(t, err)
		all = append(all, data)
	}
	if len(all) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return all
}

// machines gives the machines of the core's transcripts, which are small and use every kind of
// work.
func machines(t testing.TB) [][]byte {
	all := files(t, "../../lang/machine/testdata/everything.yaml")
	for _, archive := range files(t, "../../core/testdata/*.txt") {
		all = append(all, txtar.Parse(archive).Files[0].Data)
	}
	return append(all, []byte(`
pawl: 1
name: claimed
input: {type: object, properties: {cents: {type: integer, minimum: 0}}}
tools:
  look: {effect: read, exec: [look]}
  pay: {exec: [pay], once: args.cents, args: {type: object, properties: {cents: {type: integer, maximum: 900}}}}
rules: {large: {tools: [pay], require: args.cents <= 100, else: approve}}
claims:
  first: {reach: "tool:pay", only_after: "state:look"}
  few: {reach: "tool:pay", at_most: 2}
  late: {reach: done, never_after: "state:pay"}
  asked: {reach: "tool:pay", needs: approval}
  hidden: {hide: input.cents}
start: look
states:
  look: {call: look, next: pay}
  pay: {call: pay, args: {cents: input.cents}, max_visits: 2, next: [{if: visits.pay < 2, to: look}, done]}
  done: {end: success}
`))
}

// checkExplained checks that err lists problems, each at a place in the file and safe to print.
func checkExplained(t testing.TB, data []byte, err error) {
	t.Helper()
	problems, _ := errors.AsType[document.Problems](err)
	if len(problems) == 0 {
		t.Fatalf("%v is no list of problems", err)
	}
	// YAML also ends a line at a carriage return, and at some characters beyond ASCII.
	lines := 2 + bytes.Count(data, []byte("\n")) + bytes.Count(data, []byte("\r"))
	for _, end := range []string{"\u0085", "\u2028", "\u2029"} {
		lines += bytes.Count(data, []byte(end))
	}
	for _, p := range problems {
		if p.Message == "" || p.Message != text.Inert(p.Message) {
			t.Errorf("the message %q is not fit to print", p.Message)
		}
		if p.Line > lines && !isUTF16(data) || p.Line < 1 && !ofWholeFile.MatchString(p.Message) && !isUTF16(data) {
			t.Errorf("this has no place in the file: %s", p)
		}
	}
}

// ofWholeFile matches the problems that belong to no one line.
var ofWholeFile = regexp.MustCompile(`^(the file is empty|it has no cases|stopped after \d+ problems)`)

// isUTF16 reports whether data is in a form that the command line converts before any parser sees it.
func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}
