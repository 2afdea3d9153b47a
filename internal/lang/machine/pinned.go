package machine

import (
	"sync"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Pinned loads a [Machine.Definition] under the present semantics. It needs none of the
// functions or files that the machine names.
func Pinned(definition []byte) (*Machine, error) { return loadPinned(definition, semantics.Present) }

// Stored is [Pinned] for a definition that any release may have stored. It gives the machine
// under the latest semantics that accept it, or else the problems that the present ones find.
func Stored(definition []byte) (*Machine, error) {
	m, refusal := Pinned(definition)
	for version := semantics.Present - 1; m == nil && version >= semantics.First; version-- {
		m, _ = loadPinned(definition, version)
	}
	if m == nil {
		return nil, refusal
	}
	return m, nil
}

// Under gives the same definition as it loads under another version of the semantics.
func (m *Machine) Under(version semantics.Version) (*Machine, error) {
	if version == m.Semantics {
		return m, nil
	}
	load, _ := m.versions.LoadOrStore(version, sync.OnceValues(func() (*Machine, error) { return loadPinned(m.Definition, version) }))
	return load.(func() (*Machine, error))()
}

func loadPinned(definition []byte, version semantics.Version) (*Machine, error) {
	const rootName = "the run's definition"
	var children *node
	f := &family{semantics: version, pinned: true, parse: func(name string, report *document.Report) (*node, error) {
		if name != rootName && children.Get(name) == nil {
			return nil, errNoFile
		} else if name != rootName {
			return children.Get(name), nil
		}
		root := document.JSON(definition, report)
		children = root.Get(ChildrenKey)
		if children != nil {
			root = root.Without(ChildrenKey)
		}
		return root, nil
	}}
	return f.loadAll(rootName)
}
