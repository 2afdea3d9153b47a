package core_test

import (
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/core"
)

// The first semantics stored keys as they were written, so each way of writing one must be looked up.
func TestAKeyIsLookedUpInEverySpelling(t *testing.T) {
	for key, want := range map[string][]string{
		`"A-1"`:                  {`"A-1"`},
		`"042"`:                  {`"042"`},
		`"1.10"`:                 {`"1.10"`},
		`null`:                   {`null`},
		`42`:                     {`"42"`, `42`},
		`"42"`:                   {`"42"`, `42`},
		`"true"`:                 {`"true"`, `true`},
		`[7,"x","8.5"]`:          {`["7","x","8.5"]`, `[7,"x","8.5"]`, `[7,"x",8.5]`, `["7","x",8.5]`},
		`{"order":"1","shop":2}`: {`{"order":"1","shop":"2"}`, `{"order":"1","shop":2}`, `{"order":1,"shop":2}`, `{"order":1,"shop":"2"}`},
	} {
		var got []string
		for _, spelling := range (core.OnceKey{Tool: "pay", Key: key}).Spellings() {
			got = append(got, spelling.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s is looked up as %v, want %v", key, got, want)
		}
	}
}
