package schema

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/semantics"
)

func TestAForeignSchemaIsBounded(t *testing.T) {
	if _, err := ForeignUnder(semantics.Present, `{"allOf": [`+strings.Repeat("true,", maxSchemas)+`{}]}`); err == nil || !strings.Contains(err.Error(), "20000 schemas") {
		t.Errorf("a crowded schema gives %v", err)
	}
	var deep any
	for range 60 {
		deep = []any{deep}
	}
	for source, want := range map[string]string{
		`{"$ref": "#"}`: "cycle",
		`{"items": {"$ref": "#"}, "contains": {"$ref": "#"}}`: "2000000 steps",
	} {
		s, err := ForeignUnder(semantics.Present, source)
		if err != nil {
			t.Fatal(err)
		} else if err = s.Check(deep); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", source, err, want)
		}
	}
}

func TestAnOddForeignSchemaStillGivesItsNames(t *testing.T) {
	for _, odd := range []string{`true`, `{"$ref":"#"}`, `{"$ref":"#/properties/a"}`, `{"$ref":"elsewhere"}`, `{"$ref":7}`,
		`{"type":"array"}`, `{"type":"array","items":[{}]}`, `{"properties":[],"required":true}`} {
		s, err := ForeignAsListed(`{"properties":{"bcc":{},"a":` + odd + `}}`)
		if err != nil {
			t.Fatalf("%s: %v", odd, err)
		}
		if err := s.Shape().CheckCase(map[string]any{"a": []any{map[string]any{"b": nil}}, "BCC": ""}); err == nil || !strings.HasPrefix(err.Error(), "BCC: ") {
			t.Errorf("beside %s, BCC gives %v", odd, err)
		}
	}
}
