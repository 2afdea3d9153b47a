// Package must stops a test at an error that it does not expect, or at a wait that does not end.
package must

import "testing"

// NoError fails the test at once if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value returns v, and panics if err is not nil. It takes no test, so that a call
// with two results can be its argument, as in must.Value(url.Parse(address)).
func Value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
