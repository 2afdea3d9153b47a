// Package ahead keeps a second core busy while a long sequence is gone through in order.
package ahead

import (
	"iter"
	"sync"
)

// A batch ends when it reaches either of these.
const (
	batchItems = 128
	batchBytes = 256 << 10
)

// Prepare gives the items in order, each after prepare has had it. A batch is prepared
// on another goroutine while the one before is used. Less than a batch needs no goroutine.
func Prepare[T any](items iter.Seq[T], bytes func(T) int, prepare func(*T)) iter.Seq[T] {
	prepareAll := func(batch []T) {
		for i := range batch {
			prepare(&batch[i])
		}
	}
	return func(yield func(T) bool) {
		var aside sync.WaitGroup
		defer aside.Wait()
		var batch, ahead []T
		size := 0
		for item := range items {
			if batch, size = append(batch, item), size+bytes(item); len(batch) < batchItems && size < batchBytes {
				continue
			}
			aside.Wait()
			ready, full := ahead, batch
			aside.Go(func() { prepareAll(full) })
			if !yieldAll(ready, yield) {
				return
			}
			clear(ready)
			ahead, batch, size = full, ready[:0], 0
		}
		prepareAll(batch)
		if aside.Wait(); yieldAll(ahead, yield) {
			yieldAll(batch, yield)
		}
	}
}

func yieldAll[T any](batch []T, yield func(T) bool) bool {
	for _, item := range batch {
		if !yield(item) {
			return false
		}
	}
	return true
}
