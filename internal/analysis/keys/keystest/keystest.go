// Package keystest has a machine that uses every key, and the edits of it with which
// tests check what [keys.Table] says.
package keystest

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

//go:embed every_key.yaml
var source []byte

const child = "{pawl: 1, name: audit, start: done, states: {done: {end: success}}}"

// load reads a version of the machine's file.
func load(file []byte) (*machine.Machine, error) {
	return machine.Open("every_key.yaml", func(name string) ([]byte, error) {
		switch name {
		case "every_key.yaml":
			return file, nil
		case "shared.yaml":
			return []byte("{description: It shares nothing yet.}"), nil
		}
		return []byte(child), nil
	}, map[string]tool.Func{"find_order": {}, "find_invoice": {}})
}

// Machine loads the machine that uses every key.
func Machine(t testing.TB) *machine.Machine {
	t.Helper()
	m, err := load(source)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Used gives the paths of the table's keys that a machine or a descendant uses.
func Used(t testing.TB, m *machine.Machine) map[string]bool {
	t.Helper()
	used := map[string]bool{}
	for _, member := range m.Family() {
		definition, err := value.Parse(member.Definition)
		if err != nil {
			t.Fatal(err)
		}
		keys.Walk(definition, func(p keys.Place, _ any) {
			if p.Listed() {
				used[p.Pattern] = true
			}
		})
	}
	return used
}

// Edit is the machine with one value changed, or one key removed or replaced.
type Edit struct {
	// Key is the path of the innermost key of the table that holds what was edited.
	Key string
	// What describes the edit, for a test's message.
	What    string
	Machine *machine.Machine
}

// Within reports whether the edit is of that key, or of one below it.
func (e Edit) Within(key keys.Key) bool { return strings.HasPrefix(e.Key+".", key.Path+".") }

// site is one value of the machine's file.
type site struct {
	keys.Place
	key  string
	node *document.Node
	// replace gives the whole file with another value here, or with none if that is nil.
	replace func(*document.Node) *document.Node
}

// sites lists every value of the machine's file.
func sites() []site {
	root := document.YAML(source, &document.Report{})
	all := []site{{node: root, replace: func(n *document.Node) *document.Node { return n }}}
	for i := 0; i < len(all); i++ {
		parent := all[i]
		add := func(step string, n *document.Node, rebuild func(*document.Node) *document.Node) {
			s := site{parent.Child(step), parent.key, n, func(n *document.Node) *document.Node { return parent.replace(rebuild(n)) }}
			if s.Listed() {
				s.key = s.Pattern
			}
			all = append(all, s)
		}
		for _, f := range parent.node.Fields {
			add(f.Key, f.Value, func(n *document.Node) *document.Node {
				if n == nil {
					return parent.node.Without(f.Key)
				}
				return parent.node.With(f.Key, n)
			})
		}
		for j, item := range parent.node.Items {
			add(strconv.Itoa(j), item, func(n *document.Node) *document.Node {
				items := slices.Clone(parent.node.Items)
				items[j] = n
				return &document.Node{Kind: document.List, Items: items}
			})
		}
	}
	return all
}

// Edits gives the machine without each key that it can do without, with each of
// [otherKeys] replaced, and with each scalar changed to the first other value that loads.
func Edits() (edits []Edit) {
	for _, s := range sites() {
		try := func(n *document.Node, key, what string) bool {
			m, err := load(s.replace(n).JSON())
			if err == nil {
				edits = append(edits, Edit{key, what, m})
			}
			return err == nil
		}
		if s.Listed() {
			try(nil, s.key, s.Path+" is removed")
		}
		for _, f := range s.node.Fields {
			at := s.Child(f.Key)
			if other, replaceable := otherKeys[at.Pattern]; replaceable {
				try(s.node.Without(f.Key).With(other.Key, other.Value), at.Pattern, at.Path+" is replaced by "+other.Key)
			}
		}
		for _, other := range alternatives(s.node.Scalar) {
			if try(&document.Node{Scalar: other}, s.key, s.Path+" is changed to "+value.Text(other)) {
				break
			}
		}
	}
	return edits
}

// otherKeys has a key to put in place of each one that says what kind of tool or claim
// it is in, and so can't simply be removed.
var otherKeys = map[string]document.Field{
	"tools.*.external": {Key: "func", Value: &document.Node{Scalar: "find_invoice"}},
	"tools.*.mcp":      {Key: "func", Value: &document.Node{Scalar: "find_invoice"}},
	"claims.*.needs":   {Key: "at_most", Value: &document.Node{Scalar: int64(1000)}},
}

// otherWords has a second choice for each word of the file that is one of a fixed few,
// or names something that must exist.
var otherWords = map[string][]string{
	"read": {"idempotent"}, "HEAD": {"GET"}, "approve": {"deny"}, "success": {"failure"}, "failure": {"success"},
	"integer": {"number"}, "string": {"boolean"}, "object": {"array"},
	"find_order": {"find_invoice"}, "audit.yaml": {"other/audit.yaml"}, "buyer": {"clerk"},
	"find": {"stock"}, "stock": {"search"}, "order": {"search"}, "audit": {"review"}, "review": {"audit"}, "ship": {"order"},
	"offers": {"prices"}, "delivered": {"lost"}, "input.card": {"input.sku"}, "input.sku": {"input.card"}, "input.order_form": {"input.card"},
	"count": {"browse"}, "failed": {"done", "buy"}, "plan": {"count"}, "clear": {"count"},
	"Europe/Paris": {"Asia/Tokyo"}, "UTC": {"Asia/Tokyo"},
	"sku": {"card"}, "input": {"stock"},
	"0 2 * * *": {"0 3 * * *"}, "all": {"none"}, "base64": {"hex"},
	"1d": {"2d"}, "data.keeper": {"data.clerk"}, "release": {"quote"}, "once": {"limits"}, "pay": {"order"}, "hold": {"order"}, "crates": {"skus"}, "skus": {"crates"},
	"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB": {
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMD",
	},
}

// alternatives lists values that might stand in place of a scalar.
func alternatives(scalar any) (others []any) {
	switch v := scalar.(type) {
	case bool:
		return []any{!v}
	case int64:
		return []any{v - 1, v + 1}
	case float64:
		return []any{v / 2}
	case string:
		// These suit, in turn, a name or a text, a length of time, and an expression.
		for _, word := range slices.Concat(otherWords[v], []string{v + "x", "1" + v, "!(" + v + ")", "[" + v + "]"}) {
			others = append(others, word)
		}
	}
	return others
}

// WithUnlistedKey gives, for each map of the machine whose keys are in the table, the
// definition with one more key there. They are indexed by the path of that key.
func WithUnlistedKey(t testing.TB) map[string][]byte {
	const added = "novel"
	children := document.JSON(Machine(t).Definition, &document.Report{}).Get(machine.ChildrenKey)
	definitions := map[string][]byte{}
	for _, s := range sites() {
		if at := s.Child(added); s.node.Kind == document.Map && s.HasKeys() && !at.HasKeys() {
			file := s.replace(s.node.With(added, &document.Node{Scalar: true}))
			definitions[at.Path] = file.With(machine.ChildrenKey, children).JSON()
		}
	}
	return definitions
}
