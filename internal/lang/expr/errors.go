package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/pawl/pawl/internal/data/text"
)

// ownError is an error of evaluation in pawl's own words.
type ownError string

func (e ownError) Error() string { return string(e) }

// errorf is how this package's functions fail. An error that is made in any other way is
// taken for one of CEL's.
func errorf(format string, args ...any) ref.Val {
	return types.WrapErr(ownError(fmt.Sprintf(format, args...)))
}

// unknownFailure stands for any error of CEL's that celErrors lacks.
const unknownFailure = "it can't be evaluated on these values"

// celErrors gives pawl's words for each error of CEL's, by the first pattern that matches.
// Errors are recorded, and machines read them, so they must not change with the library.
// Only names, numbers and types are taken from its text, and a test pins every entry.
var celErrors = sync.OnceValue(func() (table []rewording) {
	for _, entry := range [][2]string{
		{`no such key: (.*)`, "no such key: $1"},
		{`index out of (?:bounds|range): (\S+)`, "index out of bounds: $1"},
		{`unsupported index (?:type|value) '?string'? in list`, "a list has no fields; size() gives its length, and an index must be a whole number"},
		{`unsupported index (?:type|value) '?([^' ]+)'? in list`, "a list's index must be a whole number, not $1"},
		{`invalid qualifier type: .*`, "a key or an index must be a string, a whole number or a bool"},
		{`invalid substring range\. start: (\d+), end: (\d+)`, "the substring would start at $1, after its end at $2"},
		{`cannot slice\((-?\d+), (-?\d+)\), list is length (\d+)`, "slice($1, $2) goes past the end of a list of $3"},
		{`cannot slice\((-?\d+), (-?\d+)\), .*`, "slice($1, $2) needs a start from 0 up to its end"},
		{`lists\.range: size .*?(-?\d+).*`, fmt.Sprintf("lists.range takes a size from 0 to %d, not $1", maxRange)},
		{`level must be non-negative`, "flatten needs a depth of 0 or more"},
		{`join: invalid input: .*`, "join needs a list of strings"},

		{`(?:division|modulus) by zero`, "division by zero"},
		{`(?:unsigned )?integer overflow`, "integer overflow: the result does not fit in 64 bits"},
		{`timestamp overflow`, "timestamp overflow: the result is outside the years 1 to 9999"},

		{`invalid RFC 3339 timestamp ("\d{4}-\d\d-\d\d")`, "$1 is a date with no time; add one, as in timestamp(day + 'T00:00:00Z')"},
		{`invalid RFC 3339 timestamp (".*")`, "$1 is not a timestamp such as 2030-01-02T15:04:05Z"},
		{`type conversion error from '(\S+)' to '(\S+)'`, "this $1 can't be converted to $2"},
		{`invalid UTF-8 in bytes, cannot convert to string`, "these bytes are not Unicode text"},
		{`(?:strconv\.Atoi: |timezone offset ).*`, "a time zone's offset must be from -23:59 to +23:59"},

		{`error during formatting: .*, was given (\S+)`, "format has a clause that does not take a value of type $1"},
		{`index (\d+) out of range`, "format has more clauses than values, of which there are $1"},
		{`could not parse formatting clause: .*|unexpected end of string`, "format has a % that is not one of %s, %d, %f, %e, %b, %o, %x, %X and %%, or a precision that is too large"},

		{`optional\.none\(\) dereference`, "the optional has no value; use orValue, or test it with hasValue"},
		{`cannot initialize optional .*|value .* is not optional`, "an optional was expected, and this value is not one"},
		{`got '.*', expected iterable type`, "only a list or a map can be walked"},
		{`internal error: runtime error: hash of unhashable type.*`, "a map's keys must be strings, integers or booleans"},
		{`no such overload: (\S+)\.flatten\(.*\)`, "flatten can't be applied to ($1)"},
		{`no such overload: ([\w.]+)\((.*)\)`, "$1 can't be applied to ($2)"},
		{`no such overload: (\w+)(?: \d+)?`, "$1 can't be applied to a value of this type"},
		{`no such overload.*`, "a value is of the wrong type for its operator or function"},
	} {
		table = append(table, rewording{regexp.MustCompile(`(?s)^(?:` + entry[0] + `)$`), entry[1]})
	}
	return table
})

type rewording struct {
	pattern *regexp.Regexp
	words   string
}

// typeNames shortens the names of the two types that CEL takes from protocol buffers.
var typeNames = strings.NewReplacer("google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration")

// inOwnWords gives the text of an error of evaluation.
func inOwnWords(err error) string {
	if own, ok := errors.AsType[ownError](err); ok {
		return string(own)
	}
	for _, r := range celErrors() {
		if r.pattern.MatchString(err.Error()) {
			return typeNames.Replace(r.pattern.ReplaceAllString(err.Error(), r.words))
		}
	}
	return unknownFailure
}

// patternFaults says what is wrong with a regular expression.
var patternFaults = map[syntax.ErrorCode]string{
	syntax.ErrInvalidCharRange:      "has a range or a class of characters that does not exist",
	syntax.ErrInvalidEscape:         "has an escape that does not exist",
	syntax.ErrInvalidNamedCapture:   "has a group with a bad name",
	syntax.ErrInvalidPerlOp:         "has a flag or a kind of group that is not supported",
	syntax.ErrInvalidRepeatOp:       "repeats a repetition",
	syntax.ErrInvalidRepeatSize:     "has a count that is out of order or over 1000",
	syntax.ErrMissingBracket:        "lacks a closing ]",
	syntax.ErrMissingParen:          "lacks a closing )",
	syntax.ErrMissingRepeatArgument: "has nothing before a repetition",
	syntax.ErrTrailingBackslash:     "ends in a backslash",
	syntax.ErrUnexpectedParen:       "has a ) that closes nothing",
	syntax.ErrNestingDepth:          "is nested too deeply",
	syntax.ErrLarge:                 "is too large",
}

func badPattern(source string, err error) ref.Val {
	fault := "is not a regular expression"
	if parseErr, ok := errors.AsType[*syntax.Error](err); ok {
		fault = cmp.Or(patternFaults[parseErr.Code], fault)
	}
	return errorf("the pattern `%s` %s", text.Clip(source, 100), fault)
}
