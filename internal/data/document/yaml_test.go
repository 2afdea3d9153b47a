package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

type reader func([]byte, *document.Report) *document.Node

func accept(t *testing.T, read reader, source string) *document.Node {
	t.Helper()
	report := &document.Report{File: "f"}
	n := read([]byte(source), report)
	if err := report.Err(); err != nil {
		t.Fatalf("%.80q: %v", source, err)
	}
	return n
}

// refuse expects one problem, which starts with place and holds reason.
func refuse(t *testing.T, read reader, source, place, reason string) {
	t.Helper()
	report := &document.Report{File: "f"}
	read([]byte(source), report)
	if got := fmt.Sprint(report.Err()); report.Len() != 1 || !strings.HasPrefix(got, place) || !strings.Contains(got, reason) {
		t.Errorf("%.60q:\n got %s\nwant %s … %s", source, got, place, reason)
	}
}

func TestYAMLReads(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"words of YAML 1.1", `[no, on, Yes, OFF, y, n]`, `["no","on","Yes","OFF","y","n"]`},
		{"numbers of YAML 1.1", `[1_000, 1:30, 0b11, 2001-12-14]`, `["1_000","1:30","0b11","2001-12-14"]`},
		{"core words", `[true, False, ~, NULL, tRue]`, `[true,false,null,null,"tRue"]`},
		{"core numbers", `[0, 0o17, 0xff, +1, -0, .5, -.5, 1., 1e3, 0.50]`, `[0,15,255,1,0,0.5,-0.5,1,1000,0.5]`},
		{"long fractions", `[0.1234567890123456789012345678, 9007199254740993.5]`, `[0.1234567890123456789012345678,9007199254740993.5]`},
		{"codes that are no numbers", `['0042', !!str 0042, 0042-1, 007a]`, `["0042","0042","0042-1","007a"]`},
		{"long integers", `[9007199254740993, 9999999999999999999, -123456789012345678901]`, `[9007199254740993,9999999999999999999,-123456789012345678901]`},
		{"quoted and tagged", `['1', "true", !!str 1.10, !!int "3", !!float 3, !!null ""]`, `["1","true","1.10",3,3,null]`},
		{"keys as written", `{z: 1, on: 2, 1.10: 3, null: 4, 007: 5}`, `{"z":1,"on":2,"1.10":3,"null":4,"007":5}`},
		{"NUL", `"a\0b"`, `"a\u0000b"`},
		{"any script", "名前: שלום 😀", `{"名前":"שלום 😀"}`},
		{"JSON's escapes", `{"a":"\/\u00e9"}`, `{"a":"/é"}`},
		{"BOM and CRLF", "\uFEFFa: 1\r\nb: |\r\n  x\r\n  y\r\n", `{"a":1,"b":"x\ny\n"}`},
		{"version directive", "%YAML 1.2\n---\na: no\n", `{"a":"no"}`},
		{"document markers", "---\na:\n---\n", `{"a":null}`},
		{"aliases", "a: &x {b: [1]}\nc: *x", `{"a":{"b":[1]},"c":{"b":[1]}}`},
		{"a quoted merge key", `{"<<": 1}`, `{"<<":1}`},
		{"CEL in a flow map", `{a: input.?b.orValue(1), c: http://x/y}`, `{"a":"input.?b.orValue(1)","c":"http://x/y"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := string(accept(t, document.YAML, c.source).JSON()); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// multiplying has levels of anchors, each of which holds the one before ten times.
func multiplying(seed string, levels int) string {
	source := "a0: &a0 " + seed + "\n"
	for i := range levels {
		source += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return source
}

func TestYAMLRefuses(t *testing.T) {
	for _, c := range []struct{ name, source, place, reason string }{
		{"nothing", "# only this\n", "f: ", "empty"},
		{"repeated key", "a: 1\nb:\n  c: 1\n  'c': 2", "f:4:3:", `"c" is repeated (first on line 3); keep one`},
		{"repeated key after BOM and CRLF", "\uFEFFa: 1\r\na: 2\r\n", "f:2:1:", "repeated"},
		{"two documents", "a: 1\n---\nb: 2", "f:2:1:", "a file holds one"},
		{"tab", "a:\n\tb: 1", "f:2:1:", "indent with spaces"},
		{"colon in text", "a: x ? y : z", "f:1:10:", `quote text that holds ": "`},
		{"open bracket", "a: [1\nb: 2", "f:2:2:", "brackets"},
		{"negation", "if: !data.ok", "f:1:5:", "quote text or an expression that starts with !"},
		{"spaced negation", "if: ! data.ok", "f:1:5:", "quote the whole expression"},
		{"foreign tag", "a: !!binary aGk=", "f:1:4:", "means nothing here"},
		{"text tagged as a number", "a: !!int x", "f:1:4:", "does not fit its tag"},
		{"number tagged as a boolean", "a: !!bool 1", "f:1:4:", "does not fit its tag"},
		{"fraction tagged as an integer", "a: !!int 1.5", "f:1:4:", "does not fit its tag"},
		{"list as a key", "{[a]: 1}", "f:1:2:", "a key must be text"},
		{"merge key", "a: &x {b: 1}\nc:\n  <<: *x", "f:3:3:", "write the keys out"},
		{"infinity", "a: -.inf", "f:1:4:", "not a finite number"},
		{"too long a number", "a: 1e1000", "f:1:4:", "write it as a string"},
		{"leading zeros", "account: 0047110815", "f:1:10:", `quote it as "0047110815"`},
		{"leading zeros in a list", "[1, -007]", "f:1:5:", `quote it as "-007"`},
		{"leading zeros before a point", "a: 01.10", "f:1:4:", `quote it as "01.10"`},
		{"telephone number", "a: +4915112345678", "f:1:4:", `quote it as "+4915112345678"`},
		{"address in hex", "a: 0x52908400098527886E0F7030069857D2E4169EE7", "f:1:4:", "quote it"},
		{"raw NUL", "a: 1\nb: x\x00", "f:2:5:", `"\0"`},
		{"not UTF-8", "a: 1\nb: caf\xe9 x", "f:2:", "save the file as UTF-8"},
		{"lone surrogate", `a: "\ud800"`, "f:1:", "not valid YAML"},
		{"unknown alias", "a: *x", "f:1:4:", "define it with &"},
		{"bare star", "tools: *\n", "f:1:", "quote text that starts with *"},
		{"alias inside its anchor", "a: &x [*x]", "f:1:8:", "aliases expand past the limit"},
		{"aliases that multiply", multiplying("x", 30), "f:6:", "aliases expand past the limit"},
		{"aliases that multiply text", multiplying(strings.Repeat("x", 1<<20), 1), "f:2:", "aliases expand past the limit"},
		{"one level too deep", strings.Repeat("[", 101) + strings.Repeat("]", 101), "f:1:101:", "flatten it"},
		{"absurd flow nesting", strings.Repeat("[", 1<<20), "f:1:", "flatten it"},
		{"absurd block nesting", strings.Repeat("- ", 1<<19) + "x", "f:1:", "flatten it"},
	} {
		t.Run(c.name, func(t *testing.T) { refuse(t, document.YAML, c.source, c.place, c.reason) })
	}
}

func TestLimitsLeaveRoom(t *testing.T) {
	long := strings.Repeat("word ", 1<<18) + "end"
	deep := strings.Repeat("[", value.MaxDepth) + strings.Repeat("]", value.MaxDepth)
	for _, read := range []reader{document.YAML, document.JSON} {
		if accept(t, read, `{"a": "`+long+`"}`).Get("a").Scalar != long {
			t.Error("a 1 MB text changed")
		}
		if got := string(accept(t, read, deep).JSON()); got != deep {
			t.Errorf("the deepest list is read as %s", got)
		}
	}
	if n := accept(t, document.YAML, multiplying("x", 4)); n.Find([]string{"a4", "9", "9", "9", "9"}).Scalar != "x" {
		t.Error("ten thousand aliased values were not kept")
	}
}

// FuzzYAML holds that a file is either explained, or read as JSON that gives the same tree.
func FuzzYAML(f *testing.F) {
	for _, seed := range []string{"a: &x [1, 2.5, no]\nb: *x", "? a\n: >-\n  b\n", `{"a": "\0", 0x1f: !!str 3}`, "a: [", "&a [*a]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		report := &document.Report{}
		n := document.YAML(data, report)
		if report.Len() > 0 {
			return
		}
		if again := accept(t, document.JSON, string(n.JSON())); !value.Equal(again.Value(), n.Value()) {
			t.Errorf("%#v comes back as %#v", n.Value(), again.Value())
		}
	})
}
