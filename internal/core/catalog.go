package core

import (
	"cmp"
	"errors"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// listedSchema gives the schema that an MCP tool's server listed when the run started.
func (r *Run) listedSchema(t *machine.Tool) (*schema.Schema, error) {
	listing, pinned := r.origin.Catalog[t.Name]
	if !pinned {
		return nil, errors.New("the run has no schema for it")
	} else if listing.ECMAScript {
		return schema.ForeignAsListed(cmp.Or(listing.Mended, listing.Args))
	}
	return schema.ForeignUnder(r.m.Semantics, listing.Args)
}

// checkArgs holds arguments to the machine's schema and to the server's. The
// machine's is enough where the server's can't be read, and in an audit.
func (r *Run) checkArgs(t *machine.Tool, args map[string]any) error {
	if err := cmp.Or(t.CheckArgs(args), r.checkCase(args, t.Args.Shape()), r.checkCase(args, boundShape(t))); err != nil || t.MCP == nil || t.Method() != "" || r.origin.Audit {
		return err
	}
	listed, err := r.listedSchema(t)
	if err != nil && t.Args == nil {
		return err
	}
	return cmp.Or(listed.Check(args), r.checkCase(args, listed.Shape()))
}

func (r *Run) checkCase(args map[string]any, shape *schema.Shape) error {
	if r.semantics.ActsOnDamagedValues() {
		return nil
	}
	return shape.CheckCase(args)
}

// boundShape has the names of the arguments that a tool binds, which no schema need list.
func boundShape(t *machine.Tool) *schema.Shape {
	if len(t.Bound) == 0 {
		return nil
	}
	fields := map[string]*schema.Shape{}
	for _, name := range t.Bound {
		fields[name] = nil
	}
	return schema.ObjectOf(fields)
}

// Offer describes tools as a model is shown them.
func (r *Run) Offer(tools []*machine.Tool) []model.Tool {
	var offers []model.Tool
	for _, t := range tools {
		var source *document.Node
		if t.MCP != nil {
			if listed, err := r.listedSchema(t); err == nil {
				source = listed.Source
			}
		}
		about := cmp.Or(t.Description, r.origin.Catalog[t.Name].Description)
		offers = append(offers, model.Tool{Name: t.Name, Description: about, Args: t.Offer(source)})
	}
	return offers
}
