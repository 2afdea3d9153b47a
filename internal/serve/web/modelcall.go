package web

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// mostFields bounds each list of fields, and fieldChars a value in one.
	mostFields, fieldChars = 60, 160
	// mostSearchBytes bounds the searching for one call.
	mostSearchBytes = 64 << 20
)

// modelCall is one request to a model: what it saw, and what the run held beside that.
type modelCall struct {
	Number          int
	State           *machine.State
	Model           string
	Scripted, Again bool
	See             any
	Reply           *model.Reply
	Correction      []model.Message
	// Files are those that it was given outside a thread.
	Files []file.File
	// Earlier counts the thread's messages that an earlier call saw too.
	Earlier int
	// Kept are the fields of which it saw nothing. Derived are those from which `see`
	// computes something. Echoed are not under `see`, but have a value that is in what it saw.
	Kept, Derived, Echoed []field
	// Unlisted counts the fields past the limits.
	Unlisted int

	input, data any
	thread      []model.Message
	// over says that its state's visit has ended, so that the next call is no retry.
	over bool
}

type field struct{ Name, Value string }

// Messages are those that joined the thread since its last call.
func (c *modelCall) Messages() []model.Message { return c.thread[c.Earlier:] }

// parsed gives text as the JSON that it holds, if it does.
func parsed(s string) any {
	if v, err := value.Parse([]byte(s)); err == nil {
		return v
	}
	return s
}

// seenValues holds all that one model call was shown.
type seenValues struct {
	reads  []expr.Read
	leaves map[string]bool
	text   strings.Builder
	spent  int
}

// eachLeaf visits a value's keys and scalars as text, in lower case.
func eachLeaf(v any, visit func(leaf string)) {
	switch v := v.(type) {
	case nil:
	case map[string]any:
		for key, member := range v {
			eachLeaf(key, visit)
			eachLeaf(member, visit)
		}
	case []any:
		for _, item := range v {
			eachLeaf(item, visit)
		}
	default:
		if leaf := strings.ToLower(strings.TrimSpace(value.Text(v))); leaf != "" {
			visit(leaf)
		}
	}
}

func (s *seenValues) add(v any) {
	eachLeaf(v, func(leaf string) {
		s.leaves[leaf] = true
		s.text.WriteString(leaf + "\x01")
	})
}

// has reports whether any part of a value was seen, however short. It is not sure once it has searched too much.
func (s *seenValues) has(v any) (found, sure bool) {
	sure = true
	eachLeaf(v, func(leaf string) {
		if found = found || s.leaves[leaf]; found {
			return
		}
		s.spent += s.text.Len()
		sure = s.spent <= mostSearchBytes
		found = sure && strings.Contains(s.text.String(), leaf)
	})
	return found, found || sure
}

// classifyFields lists the fields of the run's input and data by what the call saw of
// them. It compares values as well as reading `see`, because a field may have been copied
// to another, or have come back in a tool's result.
func (c *modelCall) classifyFields() {
	s := &seenValues{leaves: map[string]bool{}}
	if see := c.State.Question.See; see != nil {
		s.reads = see.Reads()
	}
	s.reads = slices.Concat(s.reads, c.State.Question.Attach.Reads())
	s.add(c.See)
	s.add(c.State.Question.Instructions)
	for _, m := range slices.Concat(c.thread, c.Correction) {
		s.add(parsed(m.Text))
		for _, call := range m.Calls {
			s.add(parsed(call.Args))
		}
	}
	c.classifyField(s, expr.Path{"input"}, c.input)
	c.classifyField(s, expr.Path{"data"}, c.data)
}

func (c *modelCall) wasGiven(f file.File) bool {
	return slices.Contains(c.Files, f) || slices.ContainsFunc(c.thread, func(m model.Message) bool { return slices.Contains(m.Files, f) })
}

func (c *modelCall) classifyField(s *seenValues, path expr.Path, v any) {
	if slices.ContainsFunc(s.reads, func(r expr.Read) bool { return r.Copied && path.Within(r.Path) }) {
		return
	}
	if f, isFile := file.Named(v); isFile && c.wasGiven(f) {
		return
	} else if object, ok := v.(map[string]any); ok {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			c.classifyField(s, append(slices.Clip(path), key), object[key])
		}
		return
	}
	if list, ok := v.([]any); v == nil || v == "" || ok && len(list) == 0 {
		return // There was nothing to keep from the model.
	}
	list := &c.Kept
	found, sure := s.has(v)
	if slices.ContainsFunc(s.reads, func(r expr.Read) bool { return path.Within(r.Path) || r.Path.Within(path) }) {
		list = &c.Derived
	} else if found {
		list = &c.Echoed
	}
	if !sure && list == &c.Kept || len(*list) == mostFields {
		c.Unlisted++
		return
	}
	*list = append(*list, field{strings.Join(path, "."), text.Clip(string(value.Canonical(v)), fieldChars)})
}
