// Package examples holds the folders that `pawl init` writes.
package examples

import "embed"

// FS has a folder for each example.
//
//go:embed */*
var FS embed.FS
