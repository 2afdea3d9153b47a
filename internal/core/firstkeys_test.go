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

func TestAKeyIsRoundedToWhatPaperGives(t *testing.T) {
	for key, want := range map[string]string{
		`["A",3.3000000000000003]`:             `["A","3.3"]`,
		`11.000000000000002`:                   `"11"`,
		`-14.989999999999998`:                  `"-14.99"`,
		`0.09999999997671694`:                  `"0.1"`, // 1000000.10 - 1000000
		`1000000.1000000001`:                   `"1000000.1"`,
		`"A-3.3000000000000003"`:               `"A-3.3"`,
		`3.3333333333333335`:                   `"3.33333333333"`,
		`3.333333333333333333333333333333333`:  `"3.33333333333"`,
		`[1.00001,"1.10",1234567890123456789]`: `["1.00001","1.10","1234567890123456789"]`,
	} {
		if got := (core.OnceKey{Key: key}).Rounded().Key; got != want {
			t.Errorf("%s is rounded to %s, want %s", key, got, want)
		}
	}
}
