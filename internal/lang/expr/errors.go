package expr

import (
	"fmt"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// ownError is an error of evaluation in pawl's own words.
type ownError string

func (e ownError) Error() string { return string(e) }

// errorf is how this package's functions fail. An error that is made in any other way is
// taken for one of CEL's.
func errorf(format string, args ...any) ref.Val {
	return types.WrapErr(ownError(fmt.Sprintf(format, args...)))
}
