package schema

import (
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// foreignCache holds each compiled schema, because many runs use the same few.
var foreignCache sync.Map // by foreignKey

type foreignKey struct {
	version semantics.Version
	source  string
}

// Foreign is [ForeignUnder] the present semantics.
func Foreign(source string) (*Schema, error) { return ForeignUnder(semantics.Present, source) }

// ForeignUnder reads a schema that another program wrote. It may be of any draft, and
// its unknown keywords are ignored. It has no [Shape].
func ForeignUnder(version semantics.Version, source string) (*Schema, error) {
	key := foreignKey{version, source}
	if s, known := foreignCache.Load(key); known {
		return s.(*Schema), nil
	}
	report := &document.Report{File: "its server's schema"}
	s := &Schema{Source: version.Dialect().JSON([]byte(source), report), semantics: version}
	if err := report.Err(); err != nil {
		return nil, err
	} else if countPossibleSchemas(s.Source) > maxSchemas {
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
	foreignCache.Store(key, s)
	return s, nil
}

// countPossibleSchemas counts the parts of n that some draft could take for a schema.
func countPossibleSchemas(n *document.Node) (count int) {
	if _, isBool := n.Scalar.(bool); isBool || n.Kind == document.Map {
		count++
	}
	for _, item := range n.Items {
		count += countPossibleSchemas(item)
	}
	for _, f := range n.Fields {
		count += countPossibleSchemas(f.Value)
	}
	return count
}
