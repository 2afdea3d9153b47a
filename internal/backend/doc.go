// Package backend holds all that touches the outside on a run's behalf, with one folder
// for each store, each model provider and each kind of tool. Beside them is what they
// share: starting programs (process), confining them (sandbox), and hiding secrets (secret).
// Package footprint works out what a coding agent's call would touch.
//
// A back end reports what it saw and decides nothing. It may import data, effect, lang
// and journal, but never core or runner.
package backend
