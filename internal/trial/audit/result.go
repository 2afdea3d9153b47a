package audit

import (
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/trial/transcript"
)

// recorded gives a result as the agent would have reported it and, if that looks like
// JSON but stays text, why. t may be nil.
func recorded(t *machine.Tool, r *transcript.Result) (result *tool.Result, undecoded string) {
	switch {
	case r == nil:
		return &tool.Result{End: tool.Broken, Error: "the transcript has no result for the call"}, ""
	case r.Failed:
		return &tool.Result{End: tool.Refused, Error: r.Text}, ""
	}
	var fits *schema.Schema
	if t != nil {
		fits = t.Result
	}
	v, err := value.Parse([]byte(r.Text))
	if shape := fits.Shape(); err != nil && (shape == nil || shape.Type != schema.String) {
		undecoded = clip(whyNotJSON(r.Text, err), maxWhyChars)
	}
	// Text such as 1234 is also JSON, and the tool's schema says which was meant.
	if err != nil || fits.Check(v) != nil && fits.Check(r.Text) == nil {
		v = r.Text
	}
	return &tool.Result{End: tool.Answered, Value: v}, undecoded
}

var (
	opensObject = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	notFinite   = regexp.MustCompile(`\b(NaN|Infinity)\b`)
)

// whyNotJSON explains the error of parsing s, or gives nothing if s was not meant as JSON.
func whyNotJSON(s string, err error) string {
	wellFormed := func(s string) bool {
		return jsontext.Value(s).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	switch {
	case wellFormed(s):
	case wellFormed(notFinite.ReplaceAllString(s, "0")):
		return "it has NaN or Infinity, which JSON does not"
	case !opensObject.MatchString(s):
		return ""
	}
	return err.Error()
}
