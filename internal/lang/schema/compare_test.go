package schema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

func generatedSchema(r *rand.Rand, depth int) string {
	choices := [][]string{
		{`"type":"integer"`, `"type":"number"`, `"type":["object","integer"]`},
		{`"maximum":1`, `"maximum":2`}, {`"minimum":1`, `"minimum":2`},
		{`"enum":[1,2]`, `"enum":[2]`}, {`"required":["a"]`, `"required":["a","b"]`},
		{`"properties":{"a":%s}`, `"properties":{"b":%s}`}, {`"patternProperties":{"a":%s}`},
		{`"additionalProperties":false`, `"additionalProperties":%s`},
		{`"items":%s`}, {`"prefixItems":[%s]`}, {`"not":%s`}, {`"unevaluatedProperties":false`},
	}
	var fields []string
	for _, forms := range choices {
		form := forms[r.IntN(len(forms))]
		if nests := strings.Contains(form, "%s"); r.IntN(7) > 0 || nests && depth == 0 {
			continue
		} else if nests {
			form = fmt.Sprintf(form, generatedSchema(r, depth-1))
		}
		fields = append(fields, form)
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func TestWithinIsSound(t *testing.T) {
	parsed, _ := value.Parse([]byte(`[0,1,1.5,2,3,"x",{},{"a":0},{"a":3},{"a":"x"},{"b":1.5},{"a":2,"b":2},{"c":0},{"c":3},[0],[3],[2,0],["x",2]]`))
	values, _ := parsed.([]any)
	r := rand.New(rand.NewPCG(3, 4))
	var sources []any
	var fits [][]bool
	for range 200 {
		report := &document.Report{}
		s := Compile(document.JSON([]byte(generatedSchema(r, 1)), report), report)
		if s == nil {
			t.Fatal(report.Err())
		}
		var row []bool
		for _, v := range values {
			row = append(row, s.Check(v) == nil)
		}
		sources, fits = append(sources, s.Source.Value()), append(fits, row)
	}
	found := 0
	for i, inner := range sources {
		for j, outer := range sources {
			if !Within(inner, outer) {
				continue
			} else if value.Text(outer) != "{}" && !value.Equal(inner, outer) {
				found++
			}
			for k, v := range values {
				if fits[i][k] && !fits[j][k] {
					t.Fatalf("%s is said to be within %s, and %s fits only the first", value.Text(inner), value.Text(outer), value.Text(v))
				}
			}
		}
	}
	if found < len(sources) {
		t.Errorf("only %d pairs were found to be one within the other", found)
	}
}
