package expr_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

func BenchmarkNumbers(b *testing.B) {
	report := &document.Report{}
	shape := schema.Compile(document.YAML([]byte(inputSchema), report), report).Shape()
	input, err := value.Parse([]byte(`{"n": 1999, "price": 19.99, "any": {"z": 7}, "prices": [` + strings.Repeat("19.99,", 99) + `1],
		"lines": [` + strings.Repeat(`{"cents": 1999},`, 99) + `{"cents": 1}]}`))
	if err != nil {
		b.Fatal(err)
	}
	settings := expr.Settings{Semantics: semantics.Present, Secrets: &expr.Secrets{}} // as in a machine
	vars := func(string) any { return input }
	for _, c := range [][2]string{
		{"int comparison", `input.n <= 5000`},
		{"int arithmetic", `input.n * 3 + 100 - input.n / 4 <= 50000 && input.n % 100 == 99`},
		{"dynamic ints", `input.any.z * 3 + input.any.z <= 50000`},
		{"int sum", `sum(input.lines.map(l, l.cents)) + input.n <= 500000`},
		{"decimal comparison", `input.price <= 49.99`},
		{"decimal arithmetic", `input.price * 1.19 + 4.95 <= 49.99`},
		{"decimal sum", `sum(input.prices) <= 5000.0`},
	} {
		e := settings.NewScope(map[string]*schema.Shape{"input": shape}, nil, report).Expr(&document.Node{Scalar: c[1]}, schema.Boolean)
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if holds, err := e.Test(vars); !holds {
					b.Fatal(err)
				}
			}
		})
	}
}
