package schema

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestPatternsMatchAsInNode(t *testing.T) {
	patterns := []string{
		`^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`,
		`^(?=.*[a-z])(?=.*\d).{3,8}$`, `(?<=a)b`, `(?<!a|xy)b`, `(?<=^a+)b$`, `^((?!ab).)*$`, `^(a|b)\1`, `^(?<q>['"]).*\k<q>$`,
		`^[\u4e00-\u9fa5]+$`, `^\u{1F600}$`, `^\ud83d\ude00$`, `^.$`, `^[^]$`, `[]`, `^\s+$`, `^\S+$`, `^[\s\S]{2}$`, `^[^\s]+$`, `^[\s\d]+$`,
		`^a{2,1500}$`, `^(?:[a-z]{1,63}\.){1,127}[a-z]+$`, `^(?:ab){2}?(?!c)`, `^(?=a)(a*)*b`, `\bab\b(?!c)`, `^[[a]+$`, `^\cJ$`, `^[\b]$`, `^\x61\/$`,
		`^\p{L}+$`, `^\p{Script=Han}+$`, `^\P{Lu}$`, `^a$`, `^(?!x)(?:a|ab)(?:c|bcd)$`,
	}
	texts := []string{
		"", "a", "b", "A", "aa", "ab", "aab", "abab", "ababc", "xyb", "abcd", "ab c", "a1b", "a/", "[a", "a\n", "\n", "\r", "\b", " \u00a0", "\u2028", "1 ",
		"数据", "😀", "é", `'a'`, `'a"`, "ann@example.com", ".ann@example.com", "a..b@example.com", "a.b.c", strings.Repeat("a", 1500), strings.Repeat("a", 1501),
	}
	input, _ := json.Marshal([][]string{patterns, texts})
	// Node itself would never finish the pattern with nested stars on a long text.
	const script = `const [patterns, texts] = JSON.parse(process.argv[1]);
		console.log(JSON.stringify(patterns.map(p => texts.map(t => !(p.includes("*)*") && t.length > 99) && new RegExp(p, "u").test(t)))))`
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "-e", script, string(input)).Output()
	must.NoError(t, err)
	var want [][]bool
	must.NoError(t, json.Unmarshal(out, &want))
	for i, pattern := range patterns {
		compiled, err := compileECMAScript(pattern)
		must.NoError(t, err)
		for j, text := range texts {
			if got := compiled.MatchString(text); got != want[i][j] {
				t.Errorf("%s on %.20q gives %t", pattern, text, got)
			}
		}
	}
}

func TestBacktrackingIsBounded(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	for pattern, want := range map[string]bool{`^(?=a)(a+)+$`: false, `^(?!(a|aa)+$)`: false, `^(?!\.)\w+!$`: true, `(?<!b)!`: true} {
		compiled, err := compileECMAScript(pattern)
		must.NoError(t, err)
		if got := compiled.MatchString(long + "!"); got != want {
			t.Errorf("%s gives %t", pattern, got)
		}
	}
}
