package index

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/pawl/pawl/internal/search/prose"
)

// batchBytes is how far reading gets ahead of writing, but for one large document.
const batchBytes = 128 << 10

// item is a document that was read, or why something was not.
type item struct {
	file
	document
	problem error
	digest  digest
	// analysis is nil for a text that is indexed already.
	analysis *analysis
}

// digest identifies a document's title and text.
type digest [16]byte

// stored gives the digest as the index holds it, followed by the version of the analysis.
// The first version has no such byte.
func (d digest) stored() []byte { return append(d[:], analysisVersion) }

func digestOf(d document) digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%t %d %d %s%s", d.numeric, d.start, len(d.title), d.title, d.text))
	return digest(sum[:])
}

// scan reads each file under the roots once, in order. It does that, and the
// analysis, on a goroutine of its own, which ends before the loop does.
func scan(ctx context.Context, roots []file, indexed map[digest]bool) iter.Seq[item] {
	return func(yield func(item) bool) {
		ctx, stop := context.WithCancel(ctx)
		batches := make(chan []item, 1)
		s := &scanner{ctx: ctx, batches: batches, indexed: indexed, visited: map[string]bool{}}
		go func() {
			defer close(batches)
			for _, root := range roots {
				walk(root, s.visit)
			}
			batches <- s.batch
		}()
		defer func() {
			stop()
			for range batches {
			}
		}()
		for batch := range batches {
			for _, it := range batch {
				if !yield(it) {
					return
				}
			}
		}
	}
}

type scanner struct {
	ctx      context.Context
	batches  chan<- []item
	indexed  map[digest]bool
	visited  map[string]bool
	analyzer prose.Analyzer
	batch    []item
	size     int
}

// visit reports whether to go on.
func (s *scanner) visit(f file, skip error) bool {
	if skip != nil {
		return s.add(item{file: f, problem: skip})
	} else if !s.visited[f.source] {
		s.visited[f.source] = true
		read(s.ctx, f, func(d document, problem error) bool {
			it := item{file: f, document: d, problem: problem}
			if it.digest = digestOf(d); problem == nil && !s.indexed[it.digest] {
				it.analysis = analyze(&s.analyzer, d)
			}
			return s.add(it)
		})
	}
	return s.ctx.Err() == nil
}

func (s *scanner) add(it item) bool {
	const overhead = 256
	if s.batch, s.size = append(s.batch, it), s.size+len(it.text)+overhead; s.size >= batchBytes {
		s.batches <- s.batch
		s.batch, s.size = nil, 0
	}
	return s.ctx.Err() == nil
}
