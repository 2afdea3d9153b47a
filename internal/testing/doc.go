// Package testing holds what only tests use: the simulator (sim), fuzz targets (fuzz),
// tests of the built binary (e2e), what the last release wrote (frozen), bugs planted to
// test the tests (plant), the pages of the docs (manual), finding or starting outside
// programs (testenv), and stopping a test at an error (must).
//
// These packages may import any other, and only tests may import them.
package testing
