package expr

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A condition on `calls` may have to hold whatever became of some of them. To try every
// mixture of outcomes would double the cost with each such call. So their outcomes are left
// open, and to read one is an error. CEL drops an error that can't affect the result, as in
// `error && false`, so only the calls that matter are ever tried both ways.

// maxMixtureTests bounds the evaluations for one condition. It is enough for every mixture
// of 8 calls that all matter, and for any number of others.
const maxMixtureTests = 511

// Why [Expr.TestMixtures] can't tell.
var (
	ErrUnknownResult = errors.New("it reads the result of a call whose outcome is unknown")
	ErrTooManyOpen   = errors.New("it depends on too many calls whose outcome is unknown")
)

// TestMixtures reports whether a condition holds whether each of some calls succeeded or
// failed. open gives their indexes in `calls`. One that succeeded may have had any result.
func (e *Expr) TestMixtures(vars Vars, open []int) (bool, error) {
	m := &mixtures{expr: e}
	m.calls, m.vars = withOwnCalls(vars)
	for _, index := range open {
		entry, _ := m.calls[index].(map[string]any)
		m.calls[index] = m.leaveOpen(index, entry, "status", "result")
	}
	return m.test()
}

// TestAssuming evaluates a condition as if the calls at some indexes all had one status.
func (e *Expr) TestAssuming(vars Vars, open []int, status string) (bool, error) {
	calls, vars := withOwnCalls(vars)
	for _, index := range open {
		entry, _ := calls[index].(map[string]any)
		calls[index] = withStatus(entry, status)
	}
	return e.Test(vars)
}

// withOwnCalls gives a copy of `calls` whose items may be replaced, and names that read it.
func withOwnCalls(vars Vars) ([]any, Vars) {
	listed, _ := vars("calls").([]any)
	calls := slices.Clone(listed)
	return calls, func(name string) any {
		if name == "calls" {
			return calls
		}
		return vars(name)
	}
}

// mixtures is one search. Each element of calls is an entry, or an [openCall].
type mixtures struct {
	expr  *Expr
	vars  Vars
	calls []any
	tests int
	// firstRead is the first open call whose outcome this evaluation has read, and readWhole
	// the first that it has used as a whole, as in a comparison, which hides errors.
	firstRead, readWhole *openCall
}

func (m *mixtures) test() (bool, error) {
	m.tests++
	if m.tests > maxMixtureTests {
		return false, ErrTooManyOpen
	}
	m.firstRead, m.readWhole = nil, nil
	result := m.expr.eval(m.vars, nil)
	needed := m.readWhole
	if err, failed := result.(*types.Err); failed && needed == nil {
		needed = m.firstRead
		if read, ok := errors.AsType[*openCall](err); ok {
			needed = read
		}
	}
	if needed == nil {
		return m.expr.truth(result, m.vars)
	} else if !slices.Contains(needed.open, "status") {
		return false, ErrUnknownResult
	}
	defer func() { m.calls[needed.index] = needed }()
	m.calls[needed.index] = m.leaveOpen(needed.index, withStatus(needed.entry, "succeeded"), "result")
	if holds, err := m.test(); !holds {
		return false, err
	}
	m.calls[needed.index] = withStatus(needed.entry, "failed")
	return m.test()
}

func withStatus(entry map[string]any, status string) map[string]any {
	entry = maps.Clone(entry)
	entry["status"] = status
	return entry
}

func (m *mixtures) leaveOpen(index int, entry map[string]any, fields ...string) *openCall {
	return &openCall{Mapper: types.NewStringInterfaceMap(adapter{}, entry), search: m, index: index, entry: entry, open: fields}
}

// openCall is an entry of `calls` with some fields left open. It is also the error that
// reading one of them gives.
type openCall struct {
	traits.Mapper
	search *mixtures
	index  int
	entry  map[string]any
	open   []string
}

func (c *openCall) Error() string { return "the outcome of a call is unknown" }

func (c *openCall) Find(key ref.Val) (ref.Val, bool) {
	if field, _ := key.(types.String); !slices.Contains(c.open, string(field)) {
		return c.Mapper.Find(key)
	}
	if c.search.firstRead == nil {
		c.search.firstRead = c
	}
	return types.WrapErr(c), true
}

func (c *openCall) Get(key ref.Val) ref.Val {
	if v, found := c.Find(key); found {
		return v
	}
	return c.Mapper.Get(key)
}

// whole gives the entry to an operation that does not go by its fields.
func (c *openCall) whole() traits.Mapper {
	if c.search.readWhole == nil {
		c.search.readWhole = c
	}
	return c.Mapper
}

// Size is the first thing that another map asks when it compares itself with this one.
func (c *openCall) Size() ref.Val                               { return c.whole().Size() }
func (c *openCall) Equal(other ref.Val) ref.Val                 { return c.whole().Equal(other) }
func (c *openCall) Iterator() traits.Iterator                   { return c.whole().Iterator() }
func (c *openCall) ConvertToType(t ref.Type) ref.Val            { return c.whole().ConvertToType(t) }
func (c *openCall) ConvertToNative(t reflect.Type) (any, error) { return c.whole().ConvertToNative(t) }
