package fuzz

import (
	"slices"

	"github.com/pawl/pawl/internal/data/document"
)

// part is a value in a tree, and the key that it is under.
type part struct {
	key string
	*document.Node
}

func parts(key string, n *document.Node) []part {
	all := []part{{key, n}}
	for _, item := range n.Items {
		all = append(all, parts(key+"[]", item)...)
	}
	for _, f := range n.Fields {
		all = append(all, parts(f.Key, f.Value)...)
	}
	return all
}

// graft changes a tree as a plan says. Each five bytes of the plan pick a place in the tree, a
// part from the stock, and a change. Half the time, the part is one that was found under the
// same key.
func graft(root *document.Node, stock []part, plan []byte) {
	for step := range slices.Chunk(plan[:min(len(plan)/5, 8)*5], 5) {
		places := parts("", root)
		at, pick := places[(int(step[0])<<8|int(step[1]))%len(places)], int(step[2])<<8|int(step[3])
		change, nth, key := step[4]&3, int(step[4]>>3), at.key
		inserts := at.Kind == document.List && change < 3
		if inserts {
			key += "[]"
		}
		from := slices.DeleteFunc(slices.Clone(stock), func(p part) bool { return p.key != key })
		if step[4]&4 != 0 || len(from) == 0 {
			from = stock
		}
		scion := document.JSON(from[pick%len(from)].JSON(), &document.Report{})
		switch {
		case change == 0 && len(at.Fields) > 0:
			*at.Node = *at.Without(at.Fields[pick%len(at.Fields)].Key)
		case change == 0 && len(at.Items) > 0:
			at.Items = slices.Delete(at.Items, nth%len(at.Items), nth%len(at.Items)+1)
		case inserts:
			at.Items = slices.Insert(at.Items, nth%(len(at.Items)+1), scion)
		case change < 3 && at.Kind == document.Map && len(scion.Fields) > 0:
			field := scion.Fields[nth%len(scion.Fields)]
			*at.Node = *at.With(field.Key, field.Value)
		default:
			*at.Node = *scion
		}
	}
}
