package schema

import (
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestMend(t *testing.T) {
	const sound = `{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"pattern":"^(?!a)"}]}`
	for given, want := range map[string]string{
		sound: sound,
		`{"properties":{"a":{"type":"string","nullable":true}}}`:                                     `{"properties":{"a":{"type":["string","null"]}}}`,
		`{"properties":{"a":{"type":"string","required":true}},"required":null}`:                     `{"properties":{"a":{"type":"string"}}}`,
		`{"properties":{"a":{"type":"any","description":"d"},"b":"string"}}`:                         `{"properties":{"a":{"description":"d"},"b":{}}}`,
		`{"minimum":0,"exclusiveMinimum":true,"maximum":5,"exclusiveMaximum":false}`:                 `{"exclusiveMinimum":0,"maximum":5}`,
		`{"items":[{"type":"string"}],"additionalItems":false}`:                                      `{"prefixItems":[{"type":"string"}],"items":false}`,
		`{"$schema":"https://example.com/own","anyOf":[{"$ref":"#/$defs/no"},{"$ref":"#/anyOf/0"}]}`: `{"anyOf":[{},{"$ref":"#/anyOf/0"}]}`,
		`{"not":{"$ref":"file:///no/such.json"},"pattern":"(","maxLength":3}`:                        `{"maxLength":3}`,
		`{"patternProperties":{"(":{"type":"string"}},"additionalProperties":false}`:                 `{"patternProperties":{"":{}},"additionalProperties":false}`,
		`{"oneOf":[{"type":"str"},{"type":"null"}]}`:                                                 `{"anyOf":[{},{"type":"null"}]}`,
		`{"a":1,"a":2}`: `{"type":"object"}`,
	} {
		got := Mend(given)
		s, err := ForeignAsListed(got)
		must.NoError(t, err)
		if got != want || s.compiled == nil {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}

func TestForStrictClients(t *testing.T) {
	const want = `{"properties":{"z":{},"n":{"not":{}},"a":{"items":true}}}`
	if got := ForStrictClients(`{"properties":{"z":true,"n":false,"a":{"items":true}}}`); got != want {
		t.Errorf("got %s", got)
	}
}
