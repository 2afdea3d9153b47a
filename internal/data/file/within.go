package file

import (
	"maps"
	"reflect"
	"slices"
)

// A value on its way into a run may have a [File], content and all, where its reference will be.

// Replace gives v with each part that change takes replaced by what it gives. It goes through
// the parts in a fixed order, and copies only what has changed.
func Replace(v any, change func(part any) (with any, taken bool)) (_ any, changed bool) {
	if with, taken := change(v); taken {
		return with, true
	}
	switch whole := v.(type) {
	case []any:
		for i, item := range whole {
			if with, taken := Replace(item, change); taken {
				if !changed {
					v, changed = slices.Clone(whole), true
				}
				v.([]any)[i] = with
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(whole)) {
			if with, taken := Replace(whole[key], change); taken {
				if !changed {
					v, changed = maps.Clone(whole), true
				}
				v.(map[string]any)[key] = with
			}
		}
	}
	return v, changed
}

// In reports whether a value has a [File] in it. It allocates nothing.
func In(v any) bool {
	switch v := v.(type) {
	case File:
		return true
	case []any:
		return slices.ContainsFunc(v, In)
	case map[string]any:
		for _, item := range v {
			if In(item) {
				return true
			}
		}
	}
	return false
}

// Restore puts files back into a value that was made by encoding them, in the places of their references.
func Restore(v any, files []File) any {
	if len(files) == 0 {
		return v
	}
	v, _ = Replace(v, func(part any) (any, bool) {
		named, ok := Named(part)
		i := slices.IndexFunc(files, func(f File) bool { return ok && f.Reference() == named })
		if i < 0 {
			return nil, false
		}
		return files[i], true
	})
	return v
}

// Within lists the files with content that can be reached from any Go value.
func Within(v any) []File {
	s := search{seen: map[visited]bool{}}
	s.visit(reflect.ValueOf(v))
	return s.found
}

type search struct {
	found []File
	seen  map[visited]bool
}

type visited struct {
	address uintptr
	length  int
	of      reflect.Type
}

func (s *search) visit(v reflect.Value) {
	if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		at := visited{address: v.Pointer(), of: v.Type()}
		if kind == reflect.Slice {
			at.length = v.Len()
		}
		if s.seen[at] {
			return
		}
		s.seen[at] = true
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		s.visit(v.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		for _, item := range v.Seq2() {
			s.visit(item)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[File]() && v.CanInterface() {
			if f, _ := reflect.TypeAssert[File](v); f.content != "" {
				s.found = append(s.found, f)
			}
			return
		}
		for field, member := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				s.visit(member)
			}
		}
	default:
	}
}
