// Package search holds the index of a team's documents (index), the readers that get
// text out of web pages, PDFs and Word files (extract), and the splitting of text into
// blocks, sentences and words (prose).
//
// These packages know nothing of runs. They may import data and backend.
package search
