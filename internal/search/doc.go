// Package search holds the index of a team's documents (index), and the splitting of
// text into words and sentences that it rests on (prose).
//
// These packages know nothing of runs. They may import data and backend.
package search
