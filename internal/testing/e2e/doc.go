// Package e2e tests the pawl binary as people and programs use it.
//
// A new case is usually a new file in testdata/scripts, written for
// [github.com/rogpeppe/go-internal/testscript] with the further commands of
// script_test.go. What needs signals, a terminal or a loop is a Go test on a
// project (project_test.go). Both kinds share the machines in testdata/machines
// and the tools in testdata/programs.
//
// Run one script with:
//
//	go test ./internal/testing/e2e -run TestScripts/NAME
package e2e
