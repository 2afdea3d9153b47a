package text_test

import (
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/text"
)

func TestReader(t *testing.T) {
	for in, want := range map[string]string{
		"":                         "",
		"a":                        "a",
		"é\x00\r\n":                "é\x00\r\n",
		"\uFEFFé\r\n":              "é\r\n",
		"\xff\xfe\xe9\x00\x00\x00": "é\x00",
		"\xfe\xff\x00\xe9":         "é",
		"a\uFEFF":                  "a\uFEFF",
		// Broken text is left for the parser to refuse, never repaired.
		"abc\xff":       "abc\xff",
		"\uFEFFabc\xff": "abc\xff",
	} {
		if got, err := io.ReadAll(text.Reader(strings.NewReader(in))); err != nil || string(got) != want {
			t.Errorf("%q reads as %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestHint(t *testing.T) {
	for _, c := range []struct{ name, known, want string }{
		{"asess", "pay assess", `; did you mean "assess"?`},
		{"PAY", "pay assess", `; did you mean "pay"?`},
		{"nxet", "next catch", `; did you mean "next"?`},
		{"cat", "hat bat", `; did you mean "bat"?`},
		{"refund", "pay assess", "; expected one of: assess, pay"},
		{"z", "a b c d e f g h i j k l m n o p q r s t u v w x y", "; expected one of: a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, …"},
		{"完了", "開始 支払", "; expected one of: 支払, 開始"},
		{strings.Repeat("x", 1<<20), "pay", "; expected one of: pay"},
		{"pay", "", ""},
	} {
		if got := text.Hint(c.name, strings.Fields(c.known)); got != c.want {
			t.Errorf("%.20q among %s: got %q, want %q", c.name, c.known, got, c.want)
		}
	}
}

func TestClipCountsCharacters(t *testing.T) {
	for in, want := range map[string]string{"": "", "日本語": "日本語", "日本語の": "日本語…"} {
		if got := text.Clip(in, 3); got != want {
			t.Errorf("%q clips to %q, want %q", in, got, want)
		}
	}
}

func TestInert(t *testing.T) {
	for in, want := range map[string]string{
		`it's "שלום" 😀 \n`: `it's "שלום" 😀 \n`,
		"a\r\nb\x00":       `a\r\nb\x00`,
		"\x1b[2J\u009b":    `\x1b[2J\u009b`,
		"\u202eab\u2028":   `\u202eab\u2028`,
		"a\xff":            "a\uFFFD",
	} {
		if got := text.Inert(in); got != want {
			t.Errorf("%q becomes %q, want %q", in, got, want)
		}
	}
}

func TestCount(t *testing.T) {
	for n, want := range []string{"0 calls", "1 call", "2 calls"} {
		if got := text.Count(n, "call"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
