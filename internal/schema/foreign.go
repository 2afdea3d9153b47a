package schema

import (
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/text"
)

// foreign remembers each schema by its text: servers list few, and runs are many.
var foreign sync.Map

// Foreign reads a schema that another program wrote. It may be of any draft, and
// its unknown keywords are ignored. It has no [Shape].
func Foreign(source string) (*Schema, error) {
	if s, known := foreign.Load(source); known {
		return s.(*Schema), nil
	}
	report := &document.Report{File: "its server's schema"}
	s := &Schema{Source: document.JSON([]byte(source), report)}
	if err := report.Err(); err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	err := compiler.AddResource(location, forLibrary(s.Source.Value()))
	if err == nil {
		s.compiled, err = compiler.Compile(location)
	}
	if err != nil {
		// The library lists a schema's faults in no fixed order, and this text is recorded.
		return nil, fmt.Errorf("its server's schema can't be used: %s", text.Clip(source, 100))
	}
	foreign.Store(source, s)
	return s, nil
}
