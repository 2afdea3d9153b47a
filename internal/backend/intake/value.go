package intake

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

const doesNotFit = "it does not fit the machine's schema: %v"

// ReadValue reads a file that holds one value, which must fit the schema: as YAML if the
// file is so named, and otherwise as JSON.
func ReadValue(fits *schema.Schema, name string, read func(name string, limit int) ([]byte, error)) (any, error) {
	report := &document.Report{File: name}
	if ext := strings.ToLower(filepath.Ext(name)); ext != ".yaml" && ext != ".yml" {
		data, err := read(name, value.MaxBytes)
		if err != nil {
			return nil, err
		}
		return ParseValue(fits, data, 1, report), report.Err()
	}
	data, err := read(name, document.MaxBytes)
	if err != nil {
		return nil, err
	}
	root := document.YAML(data, report)
	if report.Len() > 0 {
		return nil, report.Err()
	}
	v := root.Value()
	if violation, ok := errors.AsType[*schema.Violation](Check(fits, v)); ok {
		report.Addf(root.Find(violation.Path).Pos, doesNotFit, violation)
	}
	return v, report.Err()
}

// ParseValue reads JSON that begins on a line of a file, and reports where it does not fit.
func ParseValue(fits *schema.Schema, data []byte, line int, report *document.Report) any {
	v, ok := document.JSONValue(data, line, report)
	if !ok {
		return nil
	}
	if violation, ok := errors.AsType[*schema.Violation](Check(fits, v)); ok {
		report.Addf(document.LocateJSON(data, line, violation.Path), doesNotFit, violation)
	}
	return v
}
