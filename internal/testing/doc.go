// Package testing holds what only tests use: the simulator (sim), fuzz targets (fuzz),
// tests of the built binary (e2e), and finding or starting outside programs (testenv).
//
// These packages may import any other, and only tests may import them.
package testing
