//go:build amd64 || arm64

package sandbox

import "testing"

// OnVersion has a test use an earlier version of Landlock, or skips it where the
// kernel's is earlier still.
func OnVersion(t *testing.T, version int) {
	actual := landlockVersion
	if have, _ := actual(); have < version {
		t.Skipf("the kernel lacks version %d of Landlock", version)
	}
	landlockVersion = func() (int, error) { return version, nil }
	t.Cleanup(func() { landlockVersion = actual })
}

// Without has a test find no Landlock.
func Without(t *testing.T, why error) {
	actual := landlockVersion
	landlockVersion = func() (int, error) { return 0, why }
	t.Cleanup(func() { landlockVersion = actual })
}
