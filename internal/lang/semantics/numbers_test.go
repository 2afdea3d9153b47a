package semantics_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/semantics"
)

func TestEachVersionReadsNumbersAsItsRecordsDid(t *testing.T) {
	inexact := func(literal string) string {
		return "the number " + literal + " can't be kept exactly; write it as a string"
	}
	long := "1." + strings.Repeat("0", 1000)
	for _, c := range []struct{ literal, first, present string }{
		{"19.990", "19.99", "19.99"},
		{"9007199254740993.0", "9007199254740993", "9007199254740993"},
		{"0.10000000000000001", "0.1", "0.10000000000000001"},
		{"0.10000000000000000555", "0.1", "0.10000000000000000555"},
		{"1000000000000000000000.0", "1e+21", "1000000000000000000000"},
		{"0.12345678901234567890123", inexact("0.12345678901234567890123"), "0.12345678901234567890123"},
		{"9007199254740993.5", inexact("9007199254740993.5"), "9007199254740993.5"},
		{"1e400", inexact("1e400"), "1e+400"},
		{"1e-400", inexact("1e-400"), "1e-400"},
		{"-0e-9999", "0", "0"},
		{long, "a number is longer than 1000 characters; write it as a string", "1"},
	} {
		for version, want := range map[semantics.Version]string{semantics.First: c.first, semantics.Present: c.present} {
			got, err := version.ParseJSON([]byte(c.literal))
			if err != nil {
				got = err.Error()
			}
			if value.Text(got) != want {
				t.Errorf("semantics %d reads %.40s as %v, want %s", version, c.literal, got, want)
			}
		}
	}
}

func TestCodesInAToolsYAML(t *testing.T) {
	for version, want := range map[semantics.Version]string{semantics.First: `[47110815,1.5]`, semantics.Present: `["0047110815",1.5]`} {
		if got := version.Dialect().YAML([]byte("[0047110815, 1.50]"), &document.Report{}).JSON(); string(got) != want {
			t.Errorf("semantics %d gives %s, want %s", version, got, want)
		}
	}
}
