package machine

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const (
	// ChildrenKey holds, in a definition, each machine that it can reach, by its
	// path from the definition's folder. That is how a hash pins children, even
	// ones that call each other.
	ChildrenKey = "machines"
	maxFamily   = 100
)

// Files gives the UTF-8 text of a file, by its path with forward slashes.
type Files func(name string) ([]byte, error)

// Open reads a machine and the machines that it calls: each as JSON if its name
// ends in .json, and otherwise as YAML. Its error is a [document.Problems] with
// everything that is wrong.
func Open(file string, read Files, funcs map[string]tool.Func) (*Machine, error) {
	return OpenAttaching(file, read, nil, funcs)
}

// OpenAttaching is [Open] for a machine that may attach files which lie beside it.
func OpenAttaching(file string, read Files, attachments Attachments, funcs map[string]tool.Func) (*Machine, error) {
	f := &family{semantics: semantics.Present, funcs: funcs, attachments: attachments, parse: func(name string, report *document.Report) (*node, error) {
		data, err := read(name)
		switch {
		case err != nil:
			return nil, err
		case len(data) > document.MaxBytes:
			report.Addf(document.Pos{}, "a machine is limited to %d MiB; pass large data as the run's input", document.MaxBytes>>20)
			return nil, nil
		case strings.EqualFold(path.Ext(name), ".json"):
			return document.JSON(data, report), nil
		}
		return document.YAML(data, report), nil
	}}
	return f.loadAll(file)
}

// Load is [Open] for a machine in one file.
func Load(file string, data []byte, funcs map[string]tool.Func) (*Machine, error) {
	return Open(file, func(name string) ([]byte, error) {
		if name != file {
			return nil, errNoFile
		}
		return data, nil
	}, funcs)
}

// family loads a machine with its descendants, each file once.
type family struct {
	parse     func(name string, report *document.Report) (*node, error)
	funcs     map[string]tool.Func
	pinned    bool
	semantics semantics.Version
	members   []*loader
	// attachments is nil where no file can be attached.
	attachments Attachments
}

func (f *family) loadAll(file string) (*Machine, error) {
	root, err := f.member(file)
	if err != nil {
		return nil, document.Problems{{File: file, Message: "it can't be read: " + err.Error()}}
	}
	var problems document.Problems
	for i := 0; i < len(f.members); i++ {
		f.members[i].load()
	}
	for _, l := range f.members {
		l.checkToolsGetNoKey()
		l.countModels()
		if l.scope != nil {
			l.claims()
			l.scope.ReportImpossibleTexts()
		}
		own, _ := errors.AsType[document.Problems](l.Err())
		problems = append(problems, own...)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	for _, l := range f.members {
		if err := l.pin(); err != nil {
			return nil, err
		}
		l.m.May, l.m.Semantics, l.m.versions = l.m.abilities(), f.semantics, &sync.Map{}
		l.m.UsesTrust = l.m.usesTrust()
		l.m.secrets.Variables = l.m.SecretVariables()
	}
	if err := root.checkPrices(); err != nil {
		return nil, err
	}
	return root.m, nil
}

func (f *family) member(file string) (*loader, error) {
	for _, l := range f.members {
		if path.Clean(l.File) == path.Clean(file) {
			return l, nil
		}
	}
	// A definition holds its own machine a second time, if a descendant calls it.
	if len(f.members) > maxFamily || len(f.members) == maxFamily && !f.pinned {
		return nil, errTooMany
	}
	l := &loader{reader: reader{&document.Report{File: file}}, family: f, m: &Machine{}}
	var err error
	l.root, err = f.parse(file, l.Report)
	if err != nil {
		if inner := errors.Unwrap(err); inner != nil && strings.Contains(err.Error(), path.Base(file)) {
			err = inner // The problem names the file already.
		}
		return nil, err
	}
	l.root = l.withIncludes(l.root)
	f.members = append(f.members, l)
	return l, nil
}

var (
	errTooMany = errors.New("a machine and its descendants are limited to 100 files")
	errNoFile  = errors.New("there is no such file")
)

// withChild links a tool to its machine, which is loaded later, and writes that
// one's input schema into the tool.
func (l *loader) withChild(t *Tool, n *node) *node {
	at := n.Get("machine").Pos
	t.File = l.text(n.Get("machine"), "machine")
	if !isRelativePath(t.File) {
		l.Addf(at, "machine must be a path from this file's folder, with / between folders")
		return n
	}
	child, err := l.member(path.Join(path.Dir(l.File), t.File))
	if err != nil {
		l.Addf(at, "the machine %q can't be read: %v", t.File, err)
		return n
	}
	if states := child.root.Get("states"); states != nil && slices.ContainsFunc(states.Fields, func(f document.Field) bool { return f.Value.Get("listen") != nil }) {
		l.Addf(at, "%s has a listen state, and no outside agent can reach a child; listen in the top machine", t.File)
	}
	t.Machine = child.m
	l.children = append(l.children, link{t.File, child})
	// The child's schema is copied only if it compiles, because its problems belong to the
	// child's file.
	if input := schema.CompileUnder(l.semantics, child.root.Get("input"), &document.Report{}); input != nil {
		if shape := input.Shape(); !anObject.Admits(shape) {
			l.Addf(at, "a call's arguments are an object, and the input of %s is of type %s; make it an object", t.File, shape.Type)
		} else if n.Get("args") == nil {
			n = n.With("args", child.root.Get("input"))
		}
	}
	if about := child.root.Get("description"); n.Get("description") == nil && about != nil {
		if words, _ := about.Scalar.(string); words != "" {
			n = n.With("description", about)
		}
	}
	return n
}

func (m *Machine) abilities() (may Abilities) {
	for _, member := range m.Family() {
		may.Pay = may.Pay || len(member.Prices) > 0 || member.Budget.USD.Valid
		for _, s := range member.Order {
			may.Ask, may.HandOff = may.Ask || s.Work == Ask, may.HandOff || s.Work == Handoff
			for _, t := range s.Tools {
				may.Call, may.Delegate = true, may.Delegate || t.Machine != nil && s.Work != Handoff
			}
		}
	}
	return may
}

// link is a child, and its path as written.
type link struct {
	file  string
	child *loader
}

// pin sets the machine's definition and hash.
func (l *loader) pin() error {
	reached := map[string]*loader{}
	for queue := slices.Clone(l.children); len(queue) > 0; queue = queue[1:] {
		file, child := path.Clean(queue[0].file), queue[0].child
		if reached[file] != nil {
			continue
		}
		reached[file] = child
		if len(reached) > maxFamily {
			return document.Problems{{File: l.File, Message: errTooMany.Error()}}
		}
		for _, next := range child.children {
			queue = append(queue, link{path.Join(path.Dir(file), next.file), next.child})
		}
	}
	root := l.root
	if len(reached) > 0 {
		children := &node{Kind: document.Map}
		for _, file := range slices.Sorted(maps.Keys(reached)) {
			children.Fields = append(children.Fields, document.Field{Key: file, Value: reached[file].root})
		}
		root = root.With(ChildrenKey, children)
	}
	// A definition must load again, and a child's lies two levels deeper in it.
	if _, depth := value.Measure(root.Value()); len(reached) > 0 && depth > value.MaxDepth {
		return document.Problems{{File: l.File, Message: "with its children, it is " + value.ErrTooDeep.Error()}}
	}
	l.m.Definition = root.JSON()
	l.m.Hash = value.Sum(hashDomain, l.m.Definition)
	return nil
}

// Family lists m, then each machine that it can reach.
func (m *Machine) Family() []*Machine {
	family := []*Machine{m}
	for i := 0; i < len(family); i++ {
		for _, s := range family[i].Order {
			for _, t := range s.Tools {
				if t.Machine != nil && !slices.Contains(family, t.Machine) {
					family = append(family, t.Machine)
				}
			}
		}
	}
	return family
}
