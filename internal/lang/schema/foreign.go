package schema

import (
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/semantics"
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
	s := &Schema{Source: document.JSON([]byte(source), report), semantics: semantics.Present}
	if err := report.Err(); err != nil {
		return nil, err
	} else if mostSchemas(s.Source) > maxSchemas {
		return nil, fmt.Errorf("its server's schema holds more than the limit of %d schemas", maxSchemas)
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

// mostSchemas counts the parts of n that some draft could take for a schema.
func mostSchemas(n *document.Node) (count int) {
	if _, isBool := n.Scalar.(bool); isBool || n.Kind == document.Map {
		count++
	}
	for _, item := range n.Items {
		count += mostSchemas(item)
	}
	for _, f := range n.Fields {
		count += mostSchemas(f.Value)
	}
	return count
}
