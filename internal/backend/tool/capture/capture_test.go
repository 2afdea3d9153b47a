package capture_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/data/value"
)

func decode(maxBytes int, writes ...string) (any, string) {
	output := capture.NewOutput(maxBytes)
	for _, w := range writes {
		_, _ = output.Write([]byte(w))
	}
	return output.Decode()
}

func TestDecode(t *testing.T) {
	for printed, want := range map[string]any{
		"":                            nil,
		"\uFEFF":                      nil,
		"\n":                          "",
		"9007199254740993\n":          int64(9007199254740993),
		"\uFEFF\r\n{\"a\": true}\r\n": map[string]any{"a": true},
		`"a\u0000b"`:                  "a\x00b",
		"a\x00b\n\n":                  "a\x00b\n",
		"\uFEFFdone\r\n":              "done",
		"1 2\n":                       "1 2",
		"{}\n{}\n":                    "{}\n{}",
		"[info] ok":                   "[info] ok",
		`["\ud800"]`:                  []any{"\uFFFD"},
		"007":                         "007",
		"1e999 is a lot":              "1e999 is a lot",
	} {
		if got, unfit := decode(0, printed); unfit != "" || !value.Equal(got, want) {
			t.Errorf("%q gave %#v, unfit %q", printed, got, unfit)
		}
	}
}

func TestUnfit(t *testing.T) {
	for printed, want := range map[string]string{
		`{"a": 1, "a": 2}`: "repeated",
		"1e9999\n":         "limit of 1000 digits",
		"\xff\xfeab":       "UTF-8",
		"\"\xff\"":         "UTF-8",
		strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000): "deep",
	} {
		if got, unfit := decode(0, printed); got != nil || !strings.Contains(unfit, want) {
			t.Errorf("%.20q gave %.20v, unfit %q", printed, got, unfit)
		}
	}
}

func TestLimit(t *testing.T) {
	if got, unfit := decode(4, "ab", "cd"); got != "abcd" || unfit != "" {
		t.Errorf("at the limit: %v, %q", got, unfit)
	}
	if got, unfit := decode(4, "ab", "cde", "f"); got != nil || !strings.Contains(unfit, "limit of 4 bytes") {
		t.Errorf("past the limit: %v, %q", got, unfit)
	}
}

func TestTailKeepsTheLastWholeLines(t *testing.T) {
	var tail capture.Tail
	for i := range 50_000 {
		_, _ = fmt.Fprintf(&tail, "line %d\n", i)
	}
	got := tail.String()
	if len(got) > 64<<10 || len(got) < 63<<10 || !strings.HasPrefix(got, "line ") || !strings.HasSuffix(got, "line 49999\n") {
		t.Errorf("%d bytes, from %.20q", len(got), got)
	}
}
