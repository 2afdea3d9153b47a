package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// sharedSections are what one file can take from another.
var (
	sharedSections = strings.Fields("let tools rules limits")
	includedKeys   = append(strings.Fields("pawl description include"), sharedSections...)
)

// withIncludes writes the files that a machine includes into it, each once. A definition so
// holds all that they say, and none of their names.
func (l *loader) withIncludes(root *node) *node {
	type includer struct {
		file string
		list *node
	}
	if root.Get("include") == nil {
		return root
	}
	queue, seen := []includer{{l.File, root.Get("include")}}, []string{path.Clean(l.File)}
	for root = root.Without("include"); len(queue) > 0; queue = queue[1:] {
		for _, item := range l.list(queue[0].list, "include") {
			name := l.text(item, "an item of include")
			file := path.Join(path.Dir(queue[0].file), name)
			switch {
			case !isRelativePath(name):
				l.Addf(item.Pos, "include takes paths from this file's folder, with / between folders")
			case slices.Contains(seen, file):
			case len(seen) > maxFamily:
				l.Addf(item.Pos, "a machine can include at most %d files", maxFamily)
			default:
				seen = append(seen, file)
				shared := l.included(file, item.Pos)
				root, queue = l.merge(root, shared), append(queue, includer{file, shared.Get("include")})
			}
		}
	}
	return root
}

func isRelativePath(name string) bool {
	return name != "" && !path.IsAbs(name) && !strings.ContainsAny(name, `\:`)
}

// included reads a file whose problems are to be reported under its own name.
func (l *loader) included(file string, at document.Pos) *node {
	own := &document.Report{File: file}
	shared, err := l.parse(file, own)
	if err != nil {
		l.Addf(at, "%s can't be read: %v", file, err)
	} else if err := own.Err(); err != nil {
		l.Addf(at, "%v", err)
	} else if shared.MarkFrom(file); l.keys(shared, "an included file", includedKeys) {
		return shared
	}
	return nil
}

// merge lets no file replace what another says, since that could drop a rule unseen.
func (l *loader) merge(root, shared *node) *node {
	for _, section := range sharedSections {
		own, more := root.Get(section), l.entries(shared.Get(section), section)
		if len(more) == 0 || own != nil && !l.isMap(own, section) {
			continue
		}
		merged := &node{Kind: document.Map, Pos: shared.Pos}
		if own != nil {
			merged.Pos, merged.Fields = own.Pos, slices.Clone(own.Fields)
		}
		for _, f := range more {
			if first := merged.Get(f.Key); first != nil {
				l.Addf(first.Pos, "%s has %q under %s too; rename or remove one", f.Included, f.Key, section)
			} else {
				merged.Fields = append(merged.Fields, f)
			}
		}
		root = root.With(section, merged)
	}
	return root
}
