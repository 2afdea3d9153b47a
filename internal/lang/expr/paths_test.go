package expr_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/semantics"
)

func TestPathsURLsAndShellLines(t *testing.T) {
	for source, want := range map[string]string{
		`[under('/a', '/a'), under('/a/b/', '/a//'), under('/a/b/../c', '/a'), under('/x', '/'), under('/../a/b', '/a')]`:     `[true,true,true,true,true]`,
		`[under('/ab', '/a'), under('/a/..', '/a'), under('/a', '/a/b'), under('a/b', '/a'), under('', '.'), under('/', '')]`: `[false,false,false,false,false,false]`,
		`[under('a', '.'), under('..a', '.'), under('./a/b', 'a'), under('../a', '..'), under('.', '.')]`:                     `[true,true,true,true,true]`,
		`[under('..', '.'), under('a/../../b', '.'), under('../../a', '..'), under('/a', '.')]`:                               `[false,false,false,false]`,

		`[glob('/a/.env', '**/.env'), glob('.env', '**/.env'), glob('/a/.ssh', '**/.ssh/**'), glob('a/../b//c', 'b/?')]`: `[true,true,true,true]`,
		`[glob('a/b.go', '*.go'), glob('src/../x', 'src/**'), glob('a', [])]`:                                            `[false,false,false]`,

		`url('HTTPS://ann:pw@Example.COM.:8443/a/%2e%2e/b?x=1#top')`: `{"fragment":"top","host":"example.com","path":"/b","port":8443,"query":"x=1","scheme":"https","user":"ann"}`,
		`[url('http://[::1]').host, url('http://a').port]`:           `["::1",80]`,

		`commands('A=1 a b | c && d; e & f > out')`:                `[["a","b"],["c"],["d"],["e"],["f"]]`,
		`commands(r'''r\m "a\"\b" 'c'd $'\x72m' "$X" ~/y *.go''')`: `[["rm","a\"\\b","cd","rm","$X","~/y","*.go"]]`,
		`commands('{rm,-rf} a{1..2} "{b,c}" {}')`:                  `[["rm","-rf","a1","a2","{b,c}","{}"]]`,
		`commands('for f in $(a); do (b <(c)); done # d')`:         `[["a"],["b","<(c)"],["c"]]`,
		`commands('cat <<E\nrm x $(a)\nE')`:                        `[["cat"],["a"]]`,
		`commands('export A="b c" D=$(e) -f')`:                     `[["export","A=b c","D=$(e)","-f"],["e"]]`,
		`commands('')`:                                             `[]`,
	} {
		if got := run(t, source); got != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func TestPathsURLsAndShellLinesThatAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		`glob('a', ['a', '['])`:                             "is not a pattern",
		`glob('a', 1)`:                                      "must be a string",
		`under(input.any.z, '/')`:                           "run: ",
		`url('example.com/a')`:                              "is not a URL",
		`url(r'https://a.com\@b.com')`:                      "is not a URL",
		`url('http://a:65536')`:                             "above 65535",
		`commands('echo "a')`:                               "is not a whole shell command",
		`commands('echo {1..999999999}')`:                   "costs more than",
		`glob('a', lists.range(40).map(n, '{a,b}').join())`: "costs more than",
		`cel.bind(s, lists.range(9000).map(n, 'a;').join(), lists.range(100).all(n, size(commands(s)) > 0))`: "limit",
	} {
		if got := run(t, source); !strings.HasPrefix(got, "run: ") || !strings.Contains(got, want) {
			t.Errorf("%s gives %.200s, want an error with %q", source, got, want)
		}
	}
	if got := runUnder(t, semantics.First, `under('/a', '/')`); !strings.HasPrefix(got, "load: ") {
		t.Errorf("under the first semantics, under gives %s", got)
	}
}
