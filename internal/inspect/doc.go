// Package inspect holds the ways of reading stored runs: call by call (calls), in words
// (timeline), as figures (health), through an expression (probe), and as the JSON that the
// command line and the API share (report).
//
// These packages change no run. They may import runner, analysis and all below those.
package inspect
