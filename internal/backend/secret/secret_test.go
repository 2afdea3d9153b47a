package secret_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/data/value"
)

func inside(quoted string) string { return quoted[1 : len(quoted)-1] }

func inJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return inside(string(quoted))
}

var encoders = map[string]func(string) string{
	"plain":         func(s string) string { return s },
	"trimmed":       strings.TrimSpace,
	"JSON":          inJSON,
	"canonical":     func(s string) string { return inside(string(value.Canonical(s))) },
	"JSON in JSON":  func(s string) string { return inJSON(inJSON(s)) },
	"quoted":        func(s string) string { return inside(strconv.QuoteToASCII(s)) },
	"query":         url.QueryEscape,
	"path":          url.PathEscape,
	"query of JSON": func(s string) string { return url.PathEscape(inJSON(s)) },
	"HTML":          html.EscapeString,
	"hex":           func(s string) string { return hex.EncodeToString([]byte(s)) },
	"base64":        func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64url":     func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
}

func TestEveryEncodingOfRandomSecretsIsHidden(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("abnuXY0129 /+=&<>\"'\\%?~\n\té€😀")
	for range 500 {
		key := "k"
		for range 4 + random.IntN(30) {
			key += string(alphabet[random.IntN(len(alphabet))])
		}
		key += "z" + []string{"", "\n", "\r\n"}[random.IntN(3)]
		set := secret.New(map[string]string{"KEY": key})
		for name, encode := range encoders {
			if got := set.Text(`é\n%41 <` + encode(key) + "> &amp;"); got != `é\n%41 <[secret KEY]> &amp;` {
				t.Fatalf("%s of %q: got %q", name, key, got)
			}
		}
	}
}

func TestText(t *testing.T) {
	set := secret.New(map[string]string{
		"A": "hunter2/😀", "LONG": "abcdefghij", "SHORT": "abcdef", "NEXT": "ghijklmn",
		"TINY": "12345", "PADDED": "   xyz   ", "WORD": "secret", "EMPTY": "",
	})
	for text, want := range map[string]string{
		`hunter2\/\uD83D\ude00!`:  "[secret A]!",
		"hunter2%2f%f0%9f%98%80":  "[secret A]",
		"hunt\r\ner2/😀":           "[secret A]",
		"abcdefghij abcdef":       "[secret LONG] [secret SHORT]",
		"abcdefghijklmn":          "[secret LONG][secret NEXT]",
		"a secret":                "a [secret WORD]",
		"12345 xyz":               "12345 xyz",
		`100% & \ud83d \u12 %4 \`: `100% & \ud83d \u12 %4 \`,
		"\xff abcdef":             "\xff [secret SHORT]",
	} {
		if got := set.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSecretWithinBase64(t *testing.T) {
	const key = "sk-0123456789abcdef"
	set := secret.New(map[string]string{"KEY": key})
	for _, around := range []string{"al:_", "bob:_", "dave:_", "_:", `{"key":"_","a":1}`} {
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Replace(around, "_", key, 1)))
		before, after, hidden := strings.Cut(set.Text(encoded), "[secret KEY]")
		// What is left is enough for the other bytes alone, and a digit shared on each side.
		if most := len(around)*4/3 + 3; !hidden || len(before+after) > most {
			t.Errorf("%s: got %q", around, set.Text(encoded))
		}
	}
}

func TestValue(t *testing.T) {
	set := secret.New(map[string]string{"PIN": "123456", "KEY": "hunter2", "FILE": `{ "id": "abc", "b": 1 }`})
	parse := func(s string) any {
		v, err := value.Parse([]byte(s))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	const given = `{"hunter2": [123456, 1.123456, 99999999999999999999123456, 9007199254740993, null, true],
		"hunter%32": "a hunter2", "echo": {"b": 1, "id": "abc"}}`
	want := parse(`{"[secret KEY]'": ["[secret PIN]", "1.[secret PIN]", "99999999999999999999[secret PIN]", 9007199254740993, null, true],
		"[secret KEY]": "a [secret KEY]", "echo": "[secret FILE]"}`)
	v := parse(given)
	if got := set.Value(v); !value.Equal(got, want) {
		t.Errorf("got %s", value.Text(got))
	}
	if !value.Equal(v, parse(given)) {
		t.Error("the value given was changed")
	}
}

func TestNoSecretsCostNothing(t *testing.T) {
	var v any = map[string]any{"a": []any{"some text"}}
	for _, set := range []*secret.Set{nil, secret.New(nil), secret.New(map[string]string{"TINY": "abc"})} {
		if n := testing.AllocsPerRun(10, func() { set.Value(v); set.Text("a%20text") }); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func BenchmarkText(b *testing.B) {
	set := secret.New(map[string]string{"KEY": "sk-0123456789abcdef"})
	for name, line := range map[string]string{"prose": "an ordinary line of a program's log\n", "escapes": "a%20b \\n &amp; c\n"} {
		text := strings.Repeat(line, 1<<20/len(line))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				set.Text(text)
			}
		})
	}
}
