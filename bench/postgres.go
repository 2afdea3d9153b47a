package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	nobody           = 65534 // the user and group of that name
	postgresPatience = 30 * time.Second
)

// startPostgres starts a server in the scratch folder, and gives the folder of its
// socket, which only its own user may enter. It listens on no network.
func (b *bench) startPostgres(ctx context.Context) (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("PostgreSQL's initdb is not on PATH")
	} else if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		return "", err
	}
	dir := filepath.Join(b.work, "pg")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	var user *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to be root
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return "", err
		}
	}
	program := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := command(ctx, dir, append([]string{filepath.Join(filepath.Dir(initdb), name)}, args...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user, Pdeathsig: syscall.SIGQUIT}
		return cmd
	}
	out, err := program(ctx, "initdb", "-D", "data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("initdb: %w %s", err, out)
	}

	var output bytes.Buffer
	server := program(context.WithoutCancel(ctx), "postgres", "-D", "data", "-h", "", "-k", dir, "-p", "5432",
		"--fsync=on", "--synchronous_commit=on", "--shared_buffers=256MB", "--max_wal_size=4GB", "--max_connections=100",
		"--log_min_messages=fatal")
	server.Stderr = &output
	if err := server.Start(); err != nil {
		return "", err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, postgresPatience)
	defer stopWaiting()
	ended := make(chan error, 1)
	go func() {
		ended <- server.Wait()
		stopWaiting()
	}()
	stop := func() error {
		_ = server.Process.Signal(syscall.SIGQUIT) // it may have ended already
		return <-ended
	}
	for program(waiting, "pg_isready", "-h", dir, "-p", "5432", "-U", "postgres").Run() != nil {
		if waiting.Err() != nil {
			err := stop()
			return "", errors.Join(fmt.Errorf("PostgreSQL did not start: %s", &output), err)
		}
		time.Sleep(50 * time.Millisecond)
	}
	b.stopPostgres = stop
	return dir, nil
}
