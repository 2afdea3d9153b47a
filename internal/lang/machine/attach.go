package machine

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Attachments gives an image or a PDF with its content, by its path with forward slashes.
type Attachments func(name string) (file.File, error)

var errNoAttachments = errors.New("files can't be read here")

// pinFiles returns the machine with the reference of each {file: PATH} under `attach` written
// in. So its hash covers those files, and no later change to one reaches a run.
func (l *loader) pinFiles(root *node) *node {
	states := root.Get("states")
	if states == nil {
		return root
	}
	for _, f := range states.Fields {
		attach := f.Value.Get("attach")
		if attach == nil {
			continue
		}
		pinned := &node{Pos: attach.Pos, Kind: document.List}
		for _, item := range attachItems(attach) {
			if item.Kind == document.Map && !l.pinned {
				item = l.pinFile(item)
			}
			pinned.Items = append(pinned.Items, item)
		}
		root = root.With("states", root.Get("states").With(f.Key, f.Value.With("attach", pinned)))
	}
	return root
}

func attachItems(attach *node) []*node {
	if attach.Kind == document.List {
		return attach.Items
	}
	return []*node{attach}
}

func (l *loader) pinFile(n *node) *node {
	l.keys(n, "an entry of attach", []string{"file"})
	written := l.need(n, "file", "an entry of attach", "rules.pdf")
	name := l.text(written, "file")
	if written == nil {
		return n
	}
	if name == "" || path.IsAbs(name) || strings.ContainsAny(name, `\:`) {
		l.Addf(written.Pos, "file must be a path from this file's folder, with / between folders")
		return n
	}
	f, err := file.File{}, errNoAttachments
	if l.attachments != nil {
		f, err = l.attachments(path.Join(path.Dir(l.File), name))
	}
	if err != nil {
		l.Addf(written.Pos, "the file %q can't be attached: %v", name, err)
		return n
	}
	l.m.Files = append(l.m.Files, f)
	scalar := func(v any) *node { return &node{Pos: n.Pos, Scalar: v} }
	return n.With("digest", scalar(f.Digest.String())).With("media_type", scalar(f.MediaType)).With("size", scalar(f.Size))
}

// compileAttach gives a template of a list, whose items are each a file, a list of files or null.
func (l *loader) compileAttach(n *node) *expr.Template {
	if n == nil {
		return nil
	}
	list := &node{Pos: n.Pos, Kind: document.List}
	for _, item := range n.Items {
		if item.Kind != document.Map {
			if l.checkAttached(item) {
				list.Items = append(list.Items, item)
			}
		} else if f, pinned := file.Named(item.Value()); pinned {
			if l.pinned {
				l.m.Files = append(l.m.Files, f)
			}
			quoted := &node{Pos: item.Pos, Scalar: string(value.Canonical(f.Digest.String()))}
			list.Items = append(list.Items, (&node{Pos: item.Pos}).With("digest", quoted))
		}
	}
	return l.scope.Template(list)
}

// checkAttached reports an expression that can't give files.
func (l *loader) checkAttached(n *node) bool {
	source, _ := n.Scalar.(string)
	extensions := strings.Fields(".pdf .png .jpg .jpeg .gif .webp")
	if root, _, _ := strings.Cut(source, "."); slices.Contains(extensions, strings.ToLower(path.Ext(source))) && !slices.Contains([]string{"input", "data", "last"}, root) &&
		!strings.ContainsAny(source, "[(?") && l.root.Get("let").Get(root) == nil {
		l.Addf(n.Pos, "an entry of attach is an expression; for a file beside the machine, write {file: %s}", source)
		return false
	}
	before := l.Len()
	shape := l.scope.Template(n).Shape()
	if shape != nil && shape.Type == schema.Array {
		shape = shape.Item()
	}
	if _, hasDigest := shape.Field("digest"); !hasDigest {
		l.Addf(n.Pos, "attach takes files, and this is of type %s; give it `type: file` in the schema of the input, signal or result that it comes from", shape.Type)
	}
	return l.Len() == before
}
