package machine

import (
	"sync"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// From says where a rule comes from, if not from the definition that a run is pinned to.
type From string

// The places that rules come from.
const (
	FromPolicy From = "policy" // the store's policy
	FromEdit   From = "edit"   // the definition that a server or a gateway last started with
)

// Of gives the words that follow a rule's name, to say where it is from.
func (f From) Of() string {
	return map[From]string{FromPolicy: " of the store's policy", FromEdit: " of the machine as last served"}[f]
}

// maxRemembered bounds how many results of [Beside] are kept.
const maxRemembered = 256

type besideKey struct {
	from       From
	definition string
	semantics  semantics.Version
}

// remembered spares each run the compiling of the same policy.
var remembered struct {
	sync.Mutex
	loads map[besideKey]func() (*Policy, error)
}

// Beside loads the rules and limits that apply beside a run's own: a [Policy.Definition], or else a
// [Machine.Definition], of which it keeps nothing more. The result is shared, and is not to be changed.
func Beside(from From, definition string, version semantics.Version) (*Policy, error) {
	key := besideKey{from, definition, version}
	remembered.Lock()
	load := remembered.loads[key]
	if load == nil {
		if remembered.loads == nil || len(remembered.loads) >= maxRemembered {
			remembered.loads = map[besideKey]func() (*Policy, error){}
		}
		load = sync.OnceValues(key.load)
		remembered.loads[key] = load
	}
	remembered.Unlock()
	return load()
}

func (k besideKey) load() (*Policy, error) {
	if k.from == FromPolicy {
		report := &document.Report{File: "the store's policy"}
		return reader{report}.policy(document.JSON([]byte(k.definition), report), k.semantics)
	}
	m, err := loadPinned([]byte(k.definition), k.semantics)
	if err != nil {
		return nil, err
	}
	for _, rule := range m.Rules {
		rule.From = FromEdit
	}
	for _, limit := range m.Limits {
		limit.From = FromEdit
	}
	return &Policy{Rules: m.Rules, Limits: m.Limits, Definition: m.Definition, Hash: m.Hash, edited: m}, nil
}

// NamesFor gives the names under which these rules know a run's tool.
func (p *Policy) NamesFor(t *Tool) []string {
	if p.edited == nil {
		return []string{t.Name}
	}
	return append(p.edited.Successors(t), t.Name)
}

// Successors names what an older definition's tool has become in m: itself, or else the tools that
// run the same thing. What an outside agent's tool runs is not known.
func (m *Machine) Successors(old *Tool) (names []string) {
	if m.Tools[old.Name] != nil {
		return []string{old.Name}
	}
	for name, t := range m.Tools {
		if !t.External && t.Backend() == old.Backend() {
			names = append(names, name)
		}
	}
	return names
}
