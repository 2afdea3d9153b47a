package schema

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
)

// `type: file` is pawl's own. Before a schema is compiled it is written out as the schema of a
// file's reference, with a mark by which the places of files are found again.
const (
	fileType = "file"
	fileMark = "x-pawl-file"
)

// holdFiles are the keywords under which a value has one schema, so that it is a file or is not.
var holdFiles = strings.Fields("properties additionalProperties items $defs definitions")

// expandFiles gives n itself if it has no file in it. under names the keyword, if any, that allows none here.
func expandFiles(n *document.Node, under string, report *document.Report) *document.Node {
	for _, f := range n.Fields {
		within := under
		if !slices.Contains(holdFiles, f.Key) {
			within = f.Key
		}
		for i, part := range subschemas(f) {
			switch expanded := expandFiles(part, within, report); {
			case expanded == part:
			case slices.Contains(holdSchemaMap, f.Key):
				n = n.With(f.Key, n.Get(f.Key).With(f.Value.Fields[i].Key, expanded))
			default:
				n = n.With(f.Key, expanded)
			}
		}
	}
	kind := n.Get("type")
	isFile := func(name *document.Node) bool { return name.Scalar == fileType }
	if kind == nil || !isFile(kind) && !slices.ContainsFunc(kind.Items, isFile) {
		return n
	}
	if under != "" {
		report.Addf(kind.Pos, `a file can't stand under %s; for one that may be missing, write type: [file, "null"]`, under)
		return n
	}
	if slices.ContainsFunc(kind.Items, func(name *document.Node) bool { return !isFile(name) && name.Scalar != "null" }) {
		report.Addf(kind.Pos, `only "null" can stand beside the type file`)
	}
	return referenceSchema(n, len(kind.Items) > 1)
}

// referenceSchema keeps what the author says of a reference's fields, such as a largest size.
func referenceSchema(n *document.Node, nullable bool) *document.Node {
	scalar := func(v any) *document.Node { return &document.Node{Pos: n.Pos, Scalar: v} }
	list := func(items ...*document.Node) *document.Node {
		return &document.Node{Pos: n.Pos, Kind: document.List, Items: items}
	}
	member := func(of *document.Node, key string) *document.Node {
		if own := of.Get(key); own != nil {
			return own
		}
		return &document.Node{Pos: n.Pos, Kind: document.Map}
	}
	properties, required := member(n, "properties"), list()
	for _, field := range [][2]string{{"digest", "string"}, {"media_type", "string"}, {"size", "integer"}} {
		properties = properties.With(field[0], member(properties, field[0]).With("type", scalar(field[1])))
		required.Items = append(required.Items, scalar(field[0]))
	}
	kind := scalar("object")
	if nullable {
		kind = list(scalar("null"), kind)
	}
	return n.With("type", kind).With("properties", properties).With("required", required).
		With("additionalProperties", scalar(false)).With(fileMark, scalar(true))
}

// HasFiles reports whether any part of a value may be a file.
func (s *Schema) HasFiles() bool { return s != nil && s.hasFiles }

// IsFile reports whether the whole value is a file.
func (s *Schema) IsFile() bool { return s.HasFiles() && s.marked(s.Source) }

// IsFileList reports whether the value is a list of files.
func (s *Schema) IsFileList() bool {
	return s.HasFiles() && s.marked(s.resolved(s.Source).Get("items"))
}

func (s *Schema) marked(n *document.Node) bool { return s.resolved(n).Get(fileMark) != nil }

// resolved ends, because lint has refused references that lead back to themselves.
func (s *Schema) resolved(n *document.Node) *document.Node {
	for next := follow(n, s.Source); next != n; next = follow(n, s.Source) {
		n = next
	}
	return n
}

// ReplaceFiles gives v with what stands in the place of each file, unless that is null, passed
// through change. An error of change comes back as a [*Violation] at that place.
func (s *Schema) ReplaceFiles(v any, change func(given any) (any, error)) (any, error) {
	if !s.HasFiles() {
		return v, nil
	}
	return s.replaceFiles(s.Source, v, nil, change)
}

func (s *Schema) replaceFiles(n *document.Node, v any, path []string, change func(any) (any, error)) (_ any, err error) {
	if n = s.resolved(n); n == nil || v == nil {
		return v, nil
	}
	if n.Get(fileMark) != nil {
		if v, err = change(v); err != nil {
			where := strings.TrimPrefix(text.Clip(strings.Join(path, "."), maxFaultChars)+": ", ": ")
			return nil, &Violation{Path: path, message: where + err.Error()}
		}
		return v, nil
	}
	switch given := v.(type) {
	case []any:
		list := slices.Clone(given)
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = s.replaceFiles(n.Get("items"), list[i], append(slices.Clip(path), strconv.Itoa(i)), change)
		}
		return list, err
	case map[string]any:
		object := maps.Clone(given)
		for _, key := range slices.Sorted(maps.Keys(given)) {
			of := n.Get("properties").Get(key)
			if of == nil {
				of = n.Get("additionalProperties")
			}
			if object[key], err = s.replaceFiles(of, given[key], append(slices.Clip(path), key), change); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return v, nil
}
