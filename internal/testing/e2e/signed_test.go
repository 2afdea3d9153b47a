package e2e

import (
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestSignedApprovalScripts(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ssh-keygen")
	runScripts(t, "ssh")
}
