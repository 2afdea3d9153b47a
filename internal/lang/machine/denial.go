package machine

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Denier is what refused a call, as `last.denial.by` has it.
type Denier string

// The deniers. ByArguments stands for all that is wrong with a call itself.
const (
	ByRule      Denier = "rule"
	ByPerson    Denier = "person"
	ByOnce      Denier = "once"
	ByLimit     Denier = "limit"
	ByArguments Denier = "arguments"
)

var (
	denialShape   = schema.ObjectOf(shapes{"by": aString, "rule": aString, "note": aString})
	denierChoices = expr.Choices{
		What:  "a source of a denial",
		Texts: []string{"", string(ByRule), string(ByPerson), string(ByOnce), string(ByLimit), string(ByArguments)},
	}
)

// ReadsDenial reports whether some expression reads `last.denial` or, if one is given, that field of it.
func (m *Machine) ReadsDenial(field ...string) bool {
	wanted := append(expr.Path{"last", "denial"}, field...)
	reads := func(read expr.Read) bool {
		return len(read.Path) > 1 && (read.Path.Within(wanted) || wanted.Within(read.Path))
	}
	return slices.ContainsFunc(m.Order, func(s *State) bool {
		return slices.ContainsFunc(s.Expressions(), func(e Expression) bool { return slices.ContainsFunc(e.Reads(), reads) })
	})
}
