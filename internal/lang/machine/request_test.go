package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

func toolAndArgs(t *testing.T, definition, args string) (*Tool, map[string]any) {
	t.Helper()
	v, err := value.Parse([]byte(args))
	if err != nil {
		t.Fatal(err)
	}
	return load(t, minimal+"tools: {t: "+definition+"}").Tools["t"], v.(map[string]any)
}

const (
	command = `{exec: [run, {arg: a}, {args: rest}], args: {properties: {a: {}, rest: {}}}}`
	getter  = `{effect: read, http: {url: "https://shop.example/items/{a}?v=1"}}`
	poster  = `{http: {url: "https://shop.example/items?id={a}"}}`
)

func TestArgv(t *testing.T) {
	for _, c := range []struct{ tool, args, want string }{
		{command, `{"a":"x y; $z","rest":["-f",1.5,true]}`, `["run" "x y; $z" "-f" "1.5" "true"]`},
		{command, `{"a":9999999999999999999,"rest":[]}`, `["run" "9999999999999999999"]`},
		{`{exec: [run, "", {arg: a}], args: {properties: {a: {enum: [-v]}}}}`, `{"a":"-v"}`, `["run" "" "-v"]`},
	} {
		tool, args := toolAndArgs(t, c.tool, c.args)
		argv, err := tool.Argv(args)
		expect(t, err, nil, fmt.Sprintf("%q", argv), c.want)
	}
}

func TestHTTPRequest(t *testing.T) {
	for _, c := range []struct{ tool, args, want string }{
		{getter, `{"a":"../x?y#z"}`, "GET https://shop.example/items/..%2Fx%3Fy%23z?v=1 "},
		{getter, `{"a":1,"c":[1,"&"],"b":"é","d":null}`, "GET https://shop.example/items/1?v=1&b=%C3%A9&c=1&c=%26 "},
		{poster, `{"a":"1&b=2","n":9007199254740993}`, `POST https://shop.example/items?id=1%26b%3D2 {"n":9007199254740993}`},
	} {
		tool, args := toolAndArgs(t, c.tool, c.args)
		address, body, err := tool.Request(args)
		expect(t, err, nil, fmt.Sprintf("%s %s %s", tool.HTTP.Method, address, body), c.want)
	}
}

func TestCheckArgsRefuses(t *testing.T) {
	for _, c := range []struct{ tool, args, reason string }{
		{`{exec: [run], args: {required: [a]}}`, `{}`, `lacks "a"`},
		{command, `{"a":"--force","rest":[]}`, "could take for a flag"},
		{command, `{"a":-1,"rest":[]}`, "could take for a flag"},
		{command, `{"a":"x\u0000","rest":[]}`, "NUL"},
		{command, `{"rest":[]}`, "a: is missing"},
		{command, `{"a":{},"rest":[]}`, "must be a string, a number or a boolean"},
		{command, `{"a":1,"rest":"x"}`, "must be a list"},
		{getter, `{"a":".."}`, "would change the path"},
		{getter, `{"a":""}`, "would change the path"},
		{getter, `{"a":1,"v":2}`, "already sets it"},
		{poster, `{}`, "a: is missing"},
	} {
		tool, args := toolAndArgs(t, c.tool, c.args)
		if got := fmt.Sprint(tool.CheckArgs(args)); !strings.Contains(got, c.reason) {
			t.Errorf("%s: got %s, want %s", c.args, got, c.reason)
		}
	}
}

func TestAnEmptyArgumentNeverWidensACall(t *testing.T) {
	const (
		remove   = `http: {method: DELETE, url: "https://shop.example/items"}`
		list     = `effect: read, http: {url: "https://shop.example/items"}`
		clean    = `exec: [clean, {args: id}]`
		required = `, args: {properties: {id: {}}, required: [id]}`
		optional = `, args: {properties: {id: {}}}`
	)
	for _, c := range []struct{ tool, denied, allowed string }{
		{remove + required, `null [] "" [""] [null]`, `0 false "a" ["a"]`},
		{remove, `null [] ""`, `"a"`},
		{remove + optional, `[]`, `null "" "a"`},
		{remove + optional + `, bind: {id: "'a'"}`, `null [] ""`, `"a"`},
		{remove + `, args: {properties: {id: {}, email: {}}, anyOf: [{required: [id]}, {required: [email]}]}`, `null`, `"a"`},
		{remove + `, args: {properties: {id: {enum: ["", a]}}, required: [id]}`, ``, `""`},
		{list + required, `null []`, `"" "a"`},
		{list, ``, `null [] ""`},
		{`http: {url: "https://shop.example/items"}` + required, ``, `null [] ""`},
		{`http: {method: DELETE, url: "https://shop.example/items?id={id}"}`, `""`, `"a"`},
		{`http: {method: DELETE, url: "https://shop.example/items/old-{id}"}`, `""`, `"a"`},
		{`effect: read, http: {url: "https://shop.example/items/{id}.json"}`, `""`, `"a"`},
		{clean + required, `[]`, `["a"]`},
		{clean, `[]`, `["a"]`},
		{clean + optional, ``, `[]`},
	} {
		m := load(t, minimal+"tools: {t: {"+c.tool+"}}")
		first := must.Value(m.Under(semantics.First))
		for wantDenied, ids := range map[bool]string{true: c.denied, false: c.allowed} {
			for id := range strings.FieldsSeq(ids) {
				args := map[string]any{"id": must.Value(value.Parse([]byte(id)))}
				if err := m.Tools["t"].CheckArgs(args); (err != nil) != wantDenied || wantDenied && err.Error() != errEmpty("id").Error() {
					t.Errorf("%s with the id %s: got %v", c.tool, id, err)
				}
				if err := first.Tools["t"].CheckArgs(args); err != nil {
					t.Errorf("%s with the id %s: a record of the first semantics would not be derived again: %v", c.tool, id, err)
				}
			}
		}
	}
}
