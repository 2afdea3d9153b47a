// Package fuzz holds the fuzz targets that follow a file through several packages.
// Those of one package lie beside its other tests. scripts/fuzz runs them all, and
// `go test` runs their seeds and what testdata/fuzz has kept.
package fuzz
