package footprint

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/data/lazy"
)

// mark stands on both sides of the name of what only a running shell could know, such as a
// variable from its environment. Such text is passed on like any other, and is a doubt only
// where it matters.
const mark = "\uFFFC"

const (
	maxValueBytes = 256 << 10
	maxFolders    = 8
)

var marked = lazy.Regexp(mark + `([^` + mark + `]*)` + mark)

func unknown(name string) string { return mark + strings.ReplaceAll(name, " ", "-") + mark }
func isUnknown(word string) bool { return strings.Contains(word, mark) }
func shown(word string) string   { return marked().ReplaceAllString(word, "$${$1}") }

// state is what is known of a shell at one point of a line. It is never changed, and a nil
// state is a point that can't be reached.
type state struct {
	// dirs are the folders that it may be in.
	dirs []string
	// vars holds lists, of which an ordinary variable has one item.
	vars map[string][]string
}

func (s *state) with(name string, values ...string) *state {
	next := &state{dirs: s.dirs, vars: map[string][]string{}}
	maps.Copy(next.vars, s.vars)
	if next.vars[name] = values; len(strings.Join(values, " ")) > maxValueBytes {
		next.vars[name] = []string{unknown(name)}
	}
	return next
}

// exported starts the key under which vars notes that a variable is exported.
const exported = "export "

func (s *state) export(name string) *state { return s.with(exported+name, "yes") }

// inherited gives the state in which another shell starts.
func (s *state) inherited() *state {
	child := &state{dirs: s.dirs, vars: maps.Clone(s.vars)}
	maps.DeleteFunc(child.vars, func(name string, _ []string) bool {
		return name != "HOME" && !slices.Equal(s.vars[exported+strings.TrimPrefix(name, exported)], []string{"yes"})
	})
	return child
}

func (s *state) in(dir string) *state { return &state{dirs: []string{dir}, vars: s.vars} }

// either gives what is known if the shell may be in either of two states.
func either(a, b *state) *state {
	if a == nil || a == b {
		return b
	} else if b == nil {
		return a
	}
	both := &state{dirs: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.dirs, b.dirs)))), vars: map[string][]string{}}
	if len(both.dirs) > maxFolders {
		both.dirs = []string{unknown("PWD")}
	}
	for _, vars := range []map[string][]string{a.vars, b.vars} {
		for name, values := range vars {
			if both.vars[name] = values; !slices.Equal(a.vars[name], b.vars[name]) {
				both.vars[name] = []string{unknown(name)}
			}
		}
	}
	return both
}

// environment gives a state's variables to the library that expands words.
type environment struct {
	*state
	home string
}

func (environment) Each(func(string, expand.Variable) bool) {}

func (e environment) Get(name string) expand.Variable {
	values, set := e.vars[name]
	position, err := strconv.Atoi(name)
	switch given, known := e.vars["@"]; {
	case set:
	case name == "IFS":
		return expand.Variable{}
	case name == "HOME" && e.home != "":
		values = []string{e.home}
	case name == "PWD" && len(e.dirs) == 1:
		values = e.dirs
	case known && name == "*":
		values = given
	case known && err == nil && position > 0 && position <= len(given):
		values = given[position-1 : position]
	case slices.Contains([]string{"$", "?", "!", "#", "RANDOM"}, name):
		values = []string{"1234"}
	default:
		values = []string{unknown(name)}
	}
	if len(values) != 1 || name == "@" || name == "*" {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: values}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: values[0]}
}

// expanding calls use with a way to expand a node's words, and traces every substitution
// in the node, including those that the expansion passes over, as in ${X:-$(cmd)}.
func (t *tracer) expanding(node syntax.Node, s *state, use func(*expand.Config)) {
	outputs := map[syntax.Node]string{}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			outputs[node] = t.list(node.Stmts, s, stream{}).output
		case *syntax.ProcSubst:
			t.list(node.Stmts, s, stream{text: unknown("input"), piped: node.Op == syntax.CmdOut})
		default:
			return true
		}
		return false
	})
	if use == nil {
		return
	}
	use(&expand.Config{
		Env:       environment{s, t.Home},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "/dev/fd/63", nil },
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			_, err := io.WriteString(w, outputs[node])
			return err
		},
	})
}

// fields expands the words of a command. It leaves patterns as they are.
func (t *tracer) fields(s *state, words ...*syntax.Word) (all []string) {
	for _, word := range words {
		t.expanding(word, s, func(config *expand.Config) {
			for field, err := range expand.FieldsSeq(config, word) {
				if err != nil || !t.spend(1+len(field)/1000) {
					all = append(all, unknown("word"))
					return
				}
				all = append(all, field)
			}
		})
	}
	return all
}

// single expands a word that is not split, in one of the library's ways.
func (t *tracer) single(s *state, word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) (result string) {
	if word == nil {
		return ""
	}
	t.expanding(word, s, func(config *expand.Config) {
		var err error
		if result, err = how(config, word); err != nil {
			result = unknown("word")
		}
	})
	return result
}

// assign gives the state after some assignments.
func (t *tracer) assign(s *state, assignments []*syntax.Assign) *state {
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Naked:
			t.expanding(a, s, nil)
			continue
		case a.Append || a.Index != nil:
			t.expanding(a, s, nil)
			s = s.with(a.Name.Value, unknown(a.Name.Value))
		case a.Array != nil:
			var items []string
			for _, element := range a.Array.Elems {
				if element.Value != nil {
					items = append(items, t.fields(s, element.Value)...)
				}
			}
			s = s.with(a.Name.Value, items...)
		default:
			s = s.with(a.Name.Value, t.single(s, a.Value, expand.AssignValue))
		}
		t.checkVariable(a.Name.Value, strings.Join(s.vars[a.Name.Value], " "), s)
	}
	return s
}

var (
	// commandVariable matches the variables whose values other programs run.
	commandVariable = lazy.Regexp(`^((GIT_|MAN)?PAGER|(GIT_(SEQUENCE_)?)?EDITOR|VISUAL|GIT_SSH(_COMMAND)?|GIT_EXTERNAL_DIFF|PROMPT_COMMAND)$`)
	// steeringVariable matches those that change what a later command means.
	steeringVariable = lazy.Regexp(`^(BASH_ENV|CDPATH|GLOBIGNORE|LD_PRELOAD|DYLD_INSERT_LIBRARIES|GIT_DIR|GIT_WORK_TREE|GIT_CONFIG_(COUNT|PARAMETERS))$`)
	// secretVariable matches the usual names of variables that hold secrets.
	secretVariable = lazy.Regexp(`(?i)(^|_)(secret|token|password|passwd|credentials?|(api|access|private|secret)_?key)($|_)`)
)

func (t *tracer) checkVariable(name, value string, s *state) {
	if commandVariable().MatchString(name) {
		t.script(value, s, stream{})
	} else if steeringVariable().MatchString(name) && value != "" {
		t.doubt("%s changes what commands do", name)
	}
}
