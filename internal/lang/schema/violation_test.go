package schema_test

import (
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

// These words are recorded, and machines read them, so no upgrade of the library may change one.
func TestTheWordsOfEachFault(t *testing.T) {
	const draft7 = `"$schema": "http://json-schema.org/draft-07/schema#", `
	for _, c := range [][3]string{
		{`"type": ["string", "null"]`, `1.5`, "must be of type null or string, not number"},
		{`"required": ["b", "a"]`, `{}`, `lacks "a","b"`},
		{`"additionalProperties": false`, `{"a": 1}`, `may not have "a"`},
		{`"enum": [1, "a"]`, `2`, `2 is not one of [1,"a"]`},
		{`"const": 1`, `2`, `2 is not 1`},
		{`"pattern": "^a"`, `"b"`, `"b" does not match ^a`},
		{draft7 + `"format": "date"`, `"b"`, `"b" is not a valid date`},
		{`"minimum": 2`, `1`, "must be at least 2, not 1"},
		{`"maximum": 0`, `1`, "must be at most 0, not 1"},
		{`"exclusiveMinimum": 1`, `1`, "must be more than 1, not 1"},
		{`"exclusiveMaximum": 1`, `1`, "must be less than 1, not 1"},
		{`"multipleOf": 2`, `1`, "must be a multiple of 2, not 1"},
		{`"anyOf": [false]`, `1`, "fits none of the schemas under anyOf"},
		{`"oneOf": [false]`, `1`, "fits none of the schemas under oneOf"},
		{`"oneOf": [true, false, true]`, `1`, "fits both schema 0 and schema 2 under oneOf, and must fit only one"},
		{`"allOf": [{"not": true}]`, `1`, "fits the schema under not"},
		{`"unevaluatedProperties": false`, `{"a": 1}`, "a: is not allowed"},
		{`"minLength": 2000`, `"é"`, "must have at least 2000 characters, not 1"},
		{`"maxLength": 1`, `"ab"`, "must have at most 1 character, not 2"},
		{`"minItems": 1`, `[]`, "must have at least 1 item, not 0"},
		{`"maxItems": 0`, `[1]`, "must have at most 0 items, not 1"},
		{`"minProperties": 1`, `{}`, "must have at least 1 key, not 0"},
		{`"maxProperties": 0`, `{"a": 1}`, "must have at most 0 keys, not 1"},
		{`"contains": {"const": 1}`, `[2]`, "has no item that fits the schema under contains"},
		{`"contains": true, "minContains": 2`, `[2]`, "must have at least 2 items, not 1, fitting the schema under contains"},
		{`"contains": true, "maxContains": 1`, `[2, 3]`, "must have at most 1 item, not 2, fitting the schema under contains"},
		{draft7 + `"items": [true], "additionalItems": false`, `[1, 2, 3]`, "has 2 items too many"},
		{`"uniqueItems": true`, `[1, 2, 1]`, "items 0 and 2 are the same, and all must differ"},
		{`"propertyNames": {"maxLength": 1}`, `{"ab": 1}`, `the key "ab" does not fit the schema under propertyNames`},
		{`"propertyNames": {"maxLength": 1}, "additionalProperties": {"$ref": "#"}`, `{"a": {"b": {"c": {"d": {"no": 1}, "e": 1, "f": 1, "g": 1}}}}`,
			`a.b.c: the key "no" does not fit the schema under propertyNames`},
		{`"dependentRequired": {"a": ["b"]}`, `{"a": 1}`, `has "a", and so must have "b"`},
		{draft7 + `"dependencies": {"a": ["b"]}`, `{"a": 1}`, `has "a", and so must have "b"`},
		{`"$ref": "#"`, `1`, "can't be checked, as the schema's references form a cycle"},
	} {
		s, err := schema.ForeignAsListed("{" + c[0] + "}")
		if err != nil {
			t.Fatal(err)
		}
		v, err := value.Parse([]byte(c[1]))
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Check(v); err == nil || err.Error() != c[2] {
			t.Errorf("%s\n got %v\nwant %s", c[0], err, c[2])
		}
	}
}
