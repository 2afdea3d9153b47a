package core

import (
	"reflect"

	"github.com/pawl/pawl/internal/lang/expr"
)

// Same reports whether two runs are equal, apart from what their expressions have remembered.
func Same(a, b *Run) bool {
	bare := func(r Run) Run {
		r.memory, r.ledger.settled = expr.Memory{}, 0
		return r
	}
	return reflect.DeepEqual(bare(*a), bare(*b))
}
