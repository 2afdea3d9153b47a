package e2e

import (
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestSandboxScripts(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	runScripts(t, "sandbox")
}
