package fuzz

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/diff"
	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/graph"
	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/report"
	"github.com/pawl/pawl/internal/value"
)

const child = "pawl: 1\nname: child\nstart: done\nstates: {done: {end: success, result: input}}"

// open gives nil for a machine whose problems are explained. Any other file that it names is child.
func open(t *testing.T, file string, data []byte) *machine.Machine {
	m, err := machine.Open(file, func(name string) ([]byte, error) {
		if name == file {
			return data, nil
		}
		return []byte(child), nil
	}, nil)
	if err != nil {
		explained(t, data, err)
	}
	return m
}

// usable holds that a machine is pinned, checked, drawn and run.
func usable(t *testing.T, m *machine.Machine) {
	pinned, err := machine.Pinned(m.Definition)
	if err != nil || pinned.Hash != m.Hash || !bytes.Equal(pinned.Definition, m.Definition) {
		t.Fatalf("the definition does not load to the same: %v\n%s", err, m.Definition)
	}
	if changes := diff.Machines(m, pinned).Changes; len(changes) > 0 {
		t.Errorf("it differs from its own definition: %+v", changes)
	}
	check := report.OfMachine(m)
	if _, err := value.Marshal(check); err != nil {
		t.Errorf("its check can't be written: %v", err)
	}
	check.Exposure.Lines()
	g := graph.Of(m)
	graph.DOT(g)
	graph.Mermaid(g)
	for svg := xml.NewDecoder(strings.NewReader(graph.SVG(g))); ; {
		if _, err := svg.Token(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("its drawing is not XML: %v", err)
		}
	}
	run(t, m, pinned)
}

// FuzzMachine holds that any text is explained, or is a machine that can be used.
func FuzzMachine(f *testing.F) {
	for _, seed := range machines(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m := open(t, "m.yaml", data); m != nil {
			usable(t, m)
		}
	})
}

// part is a value in a machine, and the key that it is under.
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

// FuzzGraft is FuzzMachine for machines made of others' parts, which reach further
// than changed bytes do. Each five bytes of a plan pick a place, a part and a change.
func FuzzGraft(f *testing.F) {
	seeds := machines(f)
	tree := func(i int) *document.Node { return document.YAML(seeds[i%len(seeds)], &document.Report{}) }
	var stock []part
	for i := range seeds {
		stock = append(stock, parts("", tree(i))...)
		f.Add(uint8(i), []byte{0, byte(7 * i), 1, byte(i), byte(i)})
	}
	f.Fuzz(func(t *testing.T, seed uint8, plan []byte) {
		root := tree(int(seed))
		for step := range slices.Chunk(plan[:min(len(plan)/5, 6)*5], 5) {
			places := parts("", root)
			at, pick := places[(int(step[0])<<8|int(step[1]))%len(places)], int(step[2])<<8|int(step[3])
			from := stock
			if alike := slices.DeleteFunc(slices.Clone(stock), func(p part) bool { return p.key != at.key }); step[4]&4 == 0 && len(alike) > 0 {
				from = alike
			}
			graft := document.JSON(from[pick%len(from)].JSON(), &document.Report{})
			switch change := step[4] & 3; {
			case change == 0 && len(at.Fields) > 0:
				*at.Node = *at.Without(at.Fields[pick%len(at.Fields)].Key)
			case change < 3 && at.Kind == document.Map && len(graft.Fields) > 0:
				field := graft.Fields[int(step[4]>>3)%len(graft.Fields)]
				*at.Node = *at.With(field.Key, field.Value)
			default:
				*at.Node = *graft
			}
		}
		if m := open(t, "m.json", root.JSON()); m != nil {
			usable(t, m)
			if was := open(t, "m.yaml", seeds[int(seed)%len(seeds)]); was != nil {
				diff.Machines(was, m)
			}
		}
	})
}
