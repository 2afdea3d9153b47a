//go:build !linux

package testenv

import "os/exec"

func asServer(*exec.Cmd, string) error { return nil }

func endWithTests(*exec.Cmd) {}
