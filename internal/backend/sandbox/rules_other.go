//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
)

func landlockVersion() (int, error) { return 0, errors.New("it needs Linux, on amd64 or arm64") }

// Rules says why there can be none.
func (p Policy) Rules() (*Rules, error) { return nil, Available() }

func isDeleted(*os.File) bool { return false }
