// Package eval runs a machine on the cases of a dataset, and judges each run from
// its journal. A test file is a dataset that is run in isolation, with no model or tool.
// docs/reference/cases.md specifies both, and the reports.
package eval

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const maxLinesBytes = 64 << 20

type node = document.Node

// Dataset is a checked set of cases for one machine.
type Dataset struct {
	File        string
	Description string
	Hash        value.Digest
	Cases       []*Case

	measures []measure
	classes  []class
	isolated bool
	// policy, unless nil, is set in the store before the cases run.
	policy *machine.Policy
	// succeeds is what is expected of a case that says nothing else.
	succeeds expectation
}

type measure struct {
	Measure
	when  *expr.Expr
	value *expr.Template
}

type class struct {
	name string
	when *expr.Expr
}

type loader struct {
	*document.Report
	m      *machine.Machine
	scope  *expr.Scope
	shared []expectation
	// isolated says that the file is a test file, of which more is required.
	isolated bool
	policy   *machine.Policy
	// defaults has the keys that a case takes unless it has its own.
	defaults       *node
	defaultResults []recordedResult
	// labels are those that some case has.
	labels map[string]*schema.Shape
	// compiled holds conditions by their text, as cases repeat them.
	compiled map[string]*expr.Expr
	// scripts holds what was wrong with each script's file.
	scripts map[string]error
}

// MaxBytes is the size of the largest dataset with such a name.
func MaxBytes(file string) int {
	if isLines(file) {
		return maxLinesBytes
	}
	return document.MaxBytes
}

func isLines(file string) bool {
	return slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(file)))
}

// Load checks a dataset against a machine. It fails with [document.Problems].
func Load(file string, data []byte, m *machine.Machine) (*Dataset, error) {
	return (&loader{m: m}).load(file, data)
}

// LoadTests is [Load] for a test file. Its cases reach no model or tool, each must assert
// something, and a state, a tool or a rule that it names must be one of the machine's.
// policy, unless nil, takes the place of any that the file names.
func LoadTests(file string, data []byte, m *machine.Machine, policy *machine.Policy) (*Dataset, error) {
	return (&loader{m: m, isolated: true, policy: policy}).load(file, data)
}

func (l *loader) load(file string, data []byte) (*Dataset, error) {
	l.Report, l.compiled, l.scripts = &document.Report{File: file}, map[string]*expr.Expr{}, map[string]error{}
	root := l.parse(data)
	if l.Len() > 0 || !l.Keys(root, "a dataset", []string{"description", "policy", "anchors", "defaults", "expect", "measures", "classes", "cases"}) {
		return nil, l.Err()
	}
	cases := l.List(l.Need(root, "cases", "the dataset", "[{id: first, input: {}}]"), "cases")
	l.readPolicy(root.Get("policy"))
	l.defaults = root.Get("defaults")
	l.Keys(l.defaults, "defaults", defaultKeys)
	l.defaultResults = l.results(l.defaults.Get("results"))
	l.labels = map[string]*schema.Shape{}
	for _, c := range append(slices.Clip(cases), l.defaults) {
		for _, f := range cmp.Or(c.Get("labels"), &node{}).Fields {
			l.labels[f.Key] = nil
		}
	}
	settings := expr.Settings{Semantics: semantics.Present}
	if l.isolated {
		settings.Choices = l.factChoices(proposedTools(root))
	}
	l.scope = settings.NewScope(factShapes(l.m, l.labels), nil, l.Report)
	l.shared = l.expectations(root.Get("expect"))
	d := &Dataset{File: file, Description: l.Text(root.Get("description"), "description"), Hash: value.Sum("pawl/dataset", root.JSON()), isolated: l.isolated, policy: l.policy}
	d.succeeds, _ = l.expectation(document.Field{Value: &node{Scalar: "status == 'succeeded'"}})
	d.measures = l.measures(root.Get("measures"))
	d.classes = l.classes(root.Get("classes"), d.measures)
	first := map[string]int{}
	for _, n := range cases {
		c := l.oneCase(n)
		if c == nil || c.ID == "" {
			continue
		} else if line, repeated := first[c.ID]; repeated {
			l.Addf(n.Get("id").Pos, "the id %q is repeated (first on line %d); give each case its own", c.ID, line)
		}
		first[c.ID], d.Cases = n.Line, append(d.Cases, c)
	}
	l.scope.ReportImpossibleTexts()
	if err := l.Err(); err != nil {
		return nil, err
	}
	return d, nil
}

func (l *loader) parse(data []byte) (root *node) {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		l.Addf(document.Pos{}, "it has no cases")
	case isLines(l.File):
		root = &node{Kind: document.List}
		data, _ = io.ReadAll(text.LineFeeds(bytes.NewReader(data))) // It reads from memory.
		number := 0
		for line := range bytes.SplitSeq(data, []byte("\n")) {
			number++
			if len(bytes.TrimSpace(line)) > 0 && !l.Full() {
				root.Items = append(root.Items, document.JSONAt(line, number, l.Report))
			}
		}
	case strings.EqualFold(filepath.Ext(l.File), ".json"):
		root = document.JSON(data, l.Report)
	default:
		root = document.YAML(data, l.Report)
	}
	if root != nil && root.Kind == document.List {
		return (&node{Kind: document.Map}).With("cases", root)
	}
	return root
}

// beside gives the path of a file that the dataset names.
func (l *loader) beside(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(filepath.Dir(l.File), file)
}

func (l *loader) readPolicy(n *node) {
	if n == nil || l.policy != nil {
		return
	} else if !l.isolated {
		l.Addf(n.Pos, "an evaluation is bound by its store's policy, and sets none; use `pawl test`, or `pawl policy set` on another store")
		return
	}
	file := l.beside(l.Text(n, "policy"))
	data, err := readAtMost(file, document.MaxBytes)
	if err == nil {
		l.policy, err = machine.LoadPolicy(file, data)
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			l.Addf(n.Pos, "the policy can't be loaded: %s", line)
		}
	}
}

func readAtMost(name string, limit int) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.ReadAll(file, limit)
}

func (l *loader) condition(n *node) *expr.Expr {
	if n == nil {
		return nil
	}
	source := string(n.JSON())
	if l.compiled[source] == nil {
		l.compiled[source] = l.scope.Expr(n, schema.Boolean)
	}
	return l.compiled[source]
}

func (l *loader) measures(n *node) (all []measure) {
	for _, f := range l.Entries(n, "measures") {
		m, v := measure{Measure: Measure{Name: f.Key, Better: higher}}, f.Value
		if v.Kind == document.Map && l.Keys(v, "a measure", []string{"value", "if", "better", "tolerance"}) {
			m.when = l.condition(v.Get("if"))
			m.Better = l.Word(v.Get("better"), "better", higher, higher, lower, neither)
			if t := v.Get("tolerance"); t != nil {
				var ok bool
				m.Tolerance, ok = value.NearestFloat(t.Scalar)
				if !ok || m.Tolerance < 0 {
					l.Addf(t.Pos, "tolerance must be a number from 0, not %s", t.Describe())
				}
			}
			v = l.Need(v, "value", "the measure", "size(path)")
		}
		m.value = l.scope.Template(v)
		if shape := m.value.Shape(); shape != nil && !slices.Contains([]schema.Type{schema.Boolean, schema.Integer, schema.Number}, shape.Type) {
			l.Addf(v.Pos, "a measure must be a number or a boolean, not of type %s", shape.Type)
		}
		all = append(all, m)
	}
	return all
}

func (l *loader) classes(n *node, measures []measure) (all []class) {
	named := map[string]*schema.Shape{}
	for _, m := range measures {
		named[m.Name] = schema.Of(schema.Number)
	}
	names := factShapes(l.m, l.labels)
	names["unmet"], names["measures"] = schema.ArrayOf(aString), schema.ObjectOf(named)
	scope := expr.NewScope(names, nil, l.Report)
	for _, item := range l.List(n, "classes") {
		if !l.Keys(item, "a class", []string{"class", "if"}) {
			continue
		} else if len(all) > 0 && n.Items[len(all)-1].Get("if") == nil {
			l.Addf(item.Pos, "no run can have this class, as the one before has no `if`; put that one last")
		}
		all = append(all, class{l.Name(l.Need(item, "class", "the class", "wrong_route"), "class"), scope.Expr(item.Get("if"), schema.Boolean)})
	}
	return all
}

// Only gives the dataset with just the cases that have one of these ids and one of
// these categories. An empty list allows all.
func (d *Dataset) Only(ids, categories []string) (*Dataset, error) {
	var knownIDs, knownCategories []string
	only := *d
	only.Cases = nil
	for _, c := range d.Cases {
		knownIDs = append(knownIDs, c.ID)
		if !slices.Contains(knownCategories, c.Category) {
			knownCategories = append(knownCategories, c.Category)
		}
		if (len(ids) == 0 || slices.Contains(ids, c.ID)) && (len(categories) == 0 || slices.Contains(categories, c.Category)) {
			only.Cases = append(only.Cases, c)
		}
	}
	err := cmp.Or(allKnown("case", ids, knownIDs), allKnown("category", categories, knownCategories))
	if err == nil && len(only.Cases) == 0 {
		err = errors.New("none of those cases is in those categories")
	}
	return &only, err
}

func allKnown(kind string, names, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no %s %q%s", kind, text.Clip(name, document.MaxNameChars), text.Hint(name, known))
		}
	}
	return nil
}
