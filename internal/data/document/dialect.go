package document

import (
	"fmt"
	"regexp"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// Dialect says how a document's numbers are read.
type Dialect struct {
	// Number reads a number in base ten.
	Number func(literal string) (any, error)
	// Code reads what YAML takes for a number, but is more likely a code whose spelling matters:
	// an account with leading zeros, a telephone number with its plus sign, or a long address in
	// hex. If it is nil, those are numbers too.
	Code func(written string) (any, error)
}

// userFiles is the dialect of the files that people write, which [YAML] and [JSON] read.
var userFiles = Dialect{Number: value.Number, Code: func(written string) (any, error) {
	written = text.Clip(written, 80)
	return nil, fmt.Errorf(`YAML reads %s as a number, which changes how it is written; quote it as "%[1]s", or write the number in plain digits`, written)
}}

var codeForms = regexp.MustCompile(`^([-+]?0[0-9].*|\+[0-9]{7,}|0x[0-9a-fA-F]{17,})$`)

func isCode(s string) bool {
	return (decimal.MatchString(s) || otherBase.MatchString(s)) && codeForms.MatchString(s)
}
