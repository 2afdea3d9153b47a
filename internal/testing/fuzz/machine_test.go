package fuzz

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/diff"
	"github.com/pawl/pawl/internal/analysis/graph"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
)

const child = "pawl: 1\nname: child\nstart: done\nstates: {done: {end: success, result: input}}"

// open gives nil for a machine whose problems are explained. Any other file that it names is child.
func open(t testing.TB, file string, data []byte) *machine.Machine {
	m, err := machine.Open(file, func(name string) ([]byte, error) {
		if name == file {
			return data, nil
		}
		return []byte(child), nil
	}, nil)
	if err != nil {
		checkExplained(t, data, err)
	}
	return m
}

// checkUsable checks that a machine is pinned, checked, drawn and run.
func checkUsable(t *testing.T, m *machine.Machine) {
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

// FuzzMachine checks that any text is explained, or is a machine that can be used.
func FuzzMachine(f *testing.F) {
	for _, seed := range machines(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m := open(t, "m.yaml", data); m != nil {
			checkUsable(t, m)
		}
	})
}

// FuzzGraft is FuzzMachine for machines made of others' parts, which reach further
// than changed bytes do.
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
		graft(root, stock, plan)
		if m := open(t, "m.json", root.JSON()); m != nil {
			checkUsable(t, m)
			if was := open(t, "m.yaml", seeds[int(seed)%len(seeds)]); was != nil {
				diff.Machines(was, m)
			}
		}
	})
}
