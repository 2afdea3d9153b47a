//go:build !unix

package screening

import (
	"os"
	"time"
)

// changeTime takes every file to have changed just now, so that its text is always
// compared. The time of modification would miss a copy that keeps that time.
func changeTime(*os.File) (time.Time, error) { return time.Now(), nil }
