// Peak runs a program, and writes its peak resident bytes to a file:
//
//	peak FILE PROGRAM ARG…
//
// Linux starts a child's ru_maxrss at its parent's peak, so the parent must be small.
package main

import (
	"log"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: peak FILE PROGRAM ARG…")
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	kibibytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if err := os.WriteFile(os.Args[1], strconv.AppendInt(nil, kibibytes*1024, 10), 0o644); err != nil {
		log.Fatal(err)
	}
}
