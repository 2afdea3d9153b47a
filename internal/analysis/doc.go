// Package analysis holds what can be learned from definitions alone, with no run and no
// store: proofs and worst cases (prove), what an edit permits (diff), and drawings (graph).
// The table in keys says what the first two, and the simulator, do about each key.
//
// These packages may import only data, effect and lang.
package analysis
