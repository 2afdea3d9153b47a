package provider_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// schemaCase is a file in testdata/schemas: a full schema, what it reduces to,
// an example that fits both, and how the providers take it.
type schemaCase struct {
	gjson.Result
	name string
	Full []byte
}

func schemaCases(t *testing.T) []schemaCase { return casesIn(t, "testdata/schemas") }

func casesIn(t *testing.T, folder string) []schemaCase {
	files, _ := filepath.Glob(folder + "/*.json")
	if len(files) == 0 {
		t.Fatal(folder, "is empty")
	}
	var cases []schemaCase
	for _, file := range files {
		c := readJSON(t, file).Get("@ugly")
		cases = append(cases, schemaCase{c, filepath.Base(file), []byte(c.Get("full").Raw)})
	}
	return cases
}

// sentSchema gives the body that a provider receives for a schema, and whether
// the instructions show it in full.
func sentSchema(t *testing.T, name string, full []byte) (body gjson.Result, shown bool) {
	t.Helper()
	request := question
	request.Output = full
	r := sent(t, name, request)
	system := r.conversation()[0]
	return r.body, strings.Contains(system, string(full)) && strings.Contains(system, "json")
}

func TestSchemasAsSent(t *testing.T) {
	for _, c := range schemaCases(t) {
		t.Run(c.name, func(t *testing.T) {
			reduced, isObject := c.Get("reduced").Raw, c.Get("reduced.type").Str == "object"
			fits(t, string(c.Full), c.Get("example").Raw)
			fits(t, reduced, c.Get("example").Raw)

			body, shown := sentSchema(t, "ollama", c.Full)
			if got := body.Get("format").Raw; got != reduced || !shown {
				t.Errorf("ollama: shown %t\n got %s\nwant %s", shown, got, reduced)
			}

			body, shown = sentSchema(t, "deepseek", c.Full)
			if (body.Get("response_format").Raw == `{"type":"json_object"}`) != isObject || !shown {
				t.Errorf("deepseek was sent %s", body)
			}

			body, shown = sentSchema(t, "openai", c.Full)
			format := body.Get("response_format.json_schema")
			if format.Exists() != isObject || format.Get("strict").Bool() != c.Get("openai_strict").Bool() || shown != c.Get("openai_shown").Bool() {
				t.Errorf("openai was sent %s", body)
			}
			if got := format.Get("schema").Raw; isObject && (got != reduced || body.Get("response_format.type").Str != "json_schema") {
				t.Errorf("openai was sent %s\nwant %s", body, reduced)
			}

			body, shownToo := sentSchema(t, "openai-responses", c.Full)
			const members = "{name,schema,strict}"
			if same := body.Get("text.format"); same.Get(members).Raw != format.Get(members).Raw || shownToo != shown || (same.Get("type").Str == "json_schema") != isObject {
				t.Errorf("openai-responses was sent %s", body)
			}

			checkAnthropic(t, c)
		})
	}
}

// anthropicRefuses matches the bounds that Anthropic answers with a 400.
var anthropicRefuses = regexp.MustCompile(`,"(minimum|maximum|minLength|maxLength|maxItems)":\d+|,"minItems":([2-9]|\d\d+)`)

func checkAnthropic(t *testing.T, c schemaCase) {
	t.Helper()
	body, shown := sentSchema(t, "anthropic", c.Full)
	if !c.Get("anthropic_native").Bool() {
		if body.Get("output_config").Exists() || !shown {
			t.Errorf("anthropic was sent %s", body)
		}
		return
	}
	format, want := body.Get("output_config.format"), anthropicRefuses.ReplaceAllString(c.Get("reduced").Raw, "")
	if format.Get("type").Str != "json_schema" || format.Get("schema").Raw != want {
		t.Errorf("anthropic was sent %s\nwant %s", format, want)
	}
	if want != c.Get("reduced").Raw && !shown {
		t.Errorf("anthropic is never told of the bounds: %s", body)
	}
}

func fits(t *testing.T, schemaJSON, example string) {
	t.Helper()
	must := func(v any, err error) any {
		if err != nil {
			t.Fatalf("%s against %s: %v", example, schemaJSON, err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	must(nil, compiler.AddResource("urn:case", must(jsonschema.UnmarshalJSON(strings.NewReader(schemaJSON)))))
	must(nil, compiler.MustCompile("urn:case").Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(example)))))
}

// objectOf is an object of n properties that share a schema.
func objectOf(n int, property string, required bool) string {
	var names, properties []string
	for i := range n {
		properties = append(properties, fmt.Sprintf(`"p%d":%s`, i, property))
		if required {
			names = append(names, fmt.Sprintf(`"p%d"`, i))
		}
	}
	return fmt.Sprintf(`{"type":"object","required":[%s],"properties":{%s}}`, strings.Join(names, ","), strings.Join(properties, ","))
}

func TestSchemasAtAProvidersLimits(t *testing.T) {
	const leaf, native, strict = `{"type":"string"}`, "output_config.format.schema.type", "response_format.json_schema.strict"
	nested := func(levels int) string {
		s := leaf
		for range levels - 1 {
			s = objectOf(1, s, true)
		}
		return s
	}
	for _, c := range []struct {
		name, path string
		most       int
		build      func(int) string
	}{
		{"anthropic", native, 24, func(n int) string { return objectOf(n, leaf, false) }},
		{"anthropic", native, 16, func(n int) string { return objectOf(n, `{"type":["string","null"]}`, true) }},
		{"openai", strict, 5000, func(n int) string { return objectOf(n, leaf, true) }},
		{"openai", strict, 1000, func(n int) string { return objectOf(n, `{"const":1}`, true) }},
		{"openai", strict, 10, nested},
	} {
		for _, n := range []int{c.most, c.most + 1} {
			body, shown := sentSchema(t, c.name, []byte(c.build(n)))
			mode := body.Get(c.path)
			if enforced := mode.Bool() || mode.Str == "object"; enforced != (n == c.most) || shown == enforced {
				t.Errorf("%s at %d of %d: enforced %t, shown %t", c.name, n, c.most, enforced, shown)
			}
		}
	}
}

func TestReferencesThatMultiplyStayBounded(t *testing.T) {
	testenv.Slow(t)
	definitions := `"d0":{"type":"string"}`
	for i := range 60 {
		definitions += fmt.Sprintf(`,"d%d":%s`, i+1, objectOf(2, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i), true))
	}
	reduced := schema.Reduce([]byte(`{"$ref":"#/$defs/d60","$defs":{`+definitions+`}}`), schema.Bounds)
	if !reduced.Open || !reduced.Object || len(reduced.JSON) > 2<<20 {
		t.Errorf("open %t, object %t, %d bytes", reduced.Open, reduced.Object, len(reduced.JSON))
	}
}
