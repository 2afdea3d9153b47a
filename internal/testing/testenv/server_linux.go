package testenv

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user and group of that name.
const nobody = 65534

// asServer has a server end with the tests. PostgreSQL refuses to be root, so under
// root it is nobody, who is given dir. Its installation must be readable by all.
func asServer(cmd *exec.Cmd, dir string) error {
	if endWithTests(cmd); os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(dir, nobody, nobody)
}

func endWithTests(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT} }
