package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A run has the files of its machine, and those that its inputs have brought. To know a digest is
// not to have the file: a reference that anyone else wrote names nothing.

// Brings lists the files that come with an input.
func (in *Input) Brings() []file.File {
	switch {
	case in.Origin != nil:
		return in.Origin.Files
	case in.Result != nil:
		return in.Result.Files
	}
	return in.Files
}

func (r *Run) receiveFiles(in *Input) {
	for _, f := range in.Brings() {
		if r.files == nil {
			r.files = map[value.Digest]file.File{}
		}
		r.files[f.Digest] = f.Reference()
	}
}

// File gives the reference of a file that the run has.
func (r *Run) File(digest value.Digest) (file.File, bool) {
	if i := slices.IndexFunc(r.m.Files, func(f file.File) bool { return f.Digest == digest }); i >= 0 {
		return r.m.Files[i].Reference(), true
	}
	f, has := r.files[digest]
	return f, has
}

// Files lists the run's files, in the order of their digests.
func (r *Run) Files() []file.File {
	all := slices.AppendSeq(append([]file.File{}, references(r.m.Files)...), maps.Values(r.files))
	slices.SortFunc(all, func(a, b file.File) int { return bytes.Compare(a.Digest[:], b.Digest[:]) })
	return slices.Compact(all)
}

// FilesIn lists those of the run's files that a value refers to.
func (r *Run) FilesIn(v any) (files []file.File) {
	if len(r.files) == 0 {
		return nil
	}
	file.Replace(v, func(part any) (any, bool) {
		if named, ok := file.Named(part); ok && r.files[named.Digest] == named && !slices.Contains(files, named) {
			files = append(files, named)
		}
		return nil, false
	})
	return files
}

// HiddenFiles lists the files under a field that a claim of the run's, or of an ancestor's, hides. A
// proof follows only the field, and whoever knows a digest from elsewhere could write the reference.
func (r *Run) HiddenFiles() []value.Digest {
	hidden := slices.Clip(r.origin.HiddenFiles)
	for _, claim := range r.m.Claims {
		if claim.Kind != machine.Hide {
			continue
		}
		part := r.origin.Input
		for _, name := range claim.Hidden[1:] {
			if object, isObject := part.(map[string]any); isObject {
				part = object[name]
			}
		}
		for _, f := range r.FilesIn(part) {
			hidden = append(hidden, f.Digest)
		}
	}
	return hidden
}

// attach puts the files that a state attaches in the event of its visit's first request. A thread is
// given each file once.
func (s *step) attach(v *visit, e *Event) error {
	if v.begun || v.state.Question.Attach == nil {
		return nil
	}
	attached, err := v.state.Question.Attach.Eval(s.vars)
	if err != nil {
		return errors.New(s.explain(err))
	}
	if e.Files, err = s.appendFiles(nil, attached); err != nil || v.state.Thread == "" {
		return err
	}
	for _, m := range s.Thread(v.state.Thread) {
		if m.Role == model.User {
			e.Files = slices.DeleteFunc(e.Files, func(f file.File) bool { return slices.Contains(m.Files, f) })
		}
	}
	if len(e.Files) == 0 {
		e.Files = nil
	}
	return nil
}

func (r *Run) appendFiles(files []file.File, v any) (_ []file.File, err error) {
	if list, isList := v.([]any); isList || v == nil {
		for i := 0; i < len(list) && err == nil; i++ {
			files, err = r.appendFiles(files, list[i])
		}
		return files, err
	}
	named, ok := file.Named(v)
	if !ok {
		return nil, fmt.Errorf("expected a file, and got a value of type %s; give it `type: file` in the schema of where it comes from", value.TypeName(v))
	}
	f, has := r.File(named.Digest)
	if !has {
		return nil, errors.New("the run was given no file with that digest")
	} else if slices.Contains(r.HiddenFiles(), f.Digest) {
		return nil, errors.New("a claim hides that file from models")
	} else if slices.Contains(files, f) {
		return files, nil
	}
	return append(files, f), nil
}

// applyAttached keeps the files of a visit's first request: for its later attempts, or as a message of its thread.
func (r *Run) applyAttached(e *Event) {
	switch v := r.visit; {
	case len(e.Files) == 0:
	case v.state.Thread == "":
		v.files = e.Files
	default:
		r.thread(v.state.Thread).add(model.Message{Role: model.User, Files: e.Files})
	}
}

// references gives files without their content, which a run is not to keep alive.
func references(files []file.File) (bare []file.File) {
	for _, f := range files {
		bare = append(bare, f.Reference())
	}
	return bare
}
