package schema

import (
	"errors"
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
	version  semantics.Version
	source   string
	asListed bool
}

// ForeignAsListed reads a schema that a server lists, as the specification does: its patterns
// are ECMAScript's. If it is JSON and can't be compiled, it accepts every value.
func ForeignAsListed(source string) (*Schema, error) {
	return foreign(foreignKey{semantics.Present, source, true})
}

// ForeignUnder reads a schema that another program wrote. It may be of any draft, and
// its unknown keywords are ignored.
func ForeignUnder(version semantics.Version, source string) (*Schema, error) {
	return foreign(foreignKey{version, source, false})
}

func foreign(key foreignKey) (*Schema, error) {
	if s, known := foreignCache.Load(key); known {
		return s.(*Schema), nil
	}
	report := &document.Report{File: "its server's schema"}
	s := &Schema{Source: key.version.Dialect().JSON([]byte(key.source), report), semantics: key.version}
	err := report.Err()
	switch {
	case err != nil:
	case key.asListed:
		if s.compiled, _ = compileForeign(s.Source, compileECMAScript); s.compiled == nil {
			s.quick = acceptsAll
		}
	default:
		s.compiled, err = compileForeign(s.Source, nil)
		if err != nil && !errors.Is(err, errTooManySchemas) {
			// The library lists a schema's faults in no fixed order, and this text is recorded.
			err = fmt.Errorf("its server's schema can't be used: %s", text.Clip(key.source, 100))
		}
	}
	if err != nil {
		return nil, err
	}
	s.shape = shapeOf(s.Source)
	foreignCache.Store(key, s)
	return s, nil
}

var errTooManySchemas = fmt.Errorf("its server's schema holds more than the limit of %d schemas", maxSchemas)

// compileForeign reads patterns as Go does, unless it is given another engine.
func compileForeign(n *document.Node, engine jsonschema.RegexpEngine) (*jsonschema.Schema, error) {
	if countPossibleSchemas(n) > maxSchemas {
		return nil, errTooManySchemas
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(engine)
	if err := compiler.AddResource(location, forLibrary(n.Value())); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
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
