package ahead

import "testing"

func TestItemsComePreparedInOrderAndFewAreHeld(t *testing.T) {
	for size, mostHeld := range map[int]int{1: 2 * batchItems, batchBytes: 2} {
		for _, count := range []int{0, 1, batchItems, batchItems + 1, 4*batchItems - 1} {
			read, seen := 0, 0
			items := func(yield func(int) bool) {
				for read = 1; read <= count && yield(read); read++ {
				}
			}
			negated := Prepare(items, func(int) int { return size }, func(n *int) { *n = -*n })
			for n := range negated {
				if seen++; n != -seen || read-seen > mostHeld {
					t.Fatalf("of %d, %d came in place of %d, with %d read", count, n, -seen, read)
				}
			}
			if seen != count {
				t.Errorf("%d of %d came", seen, count)
			}
			for range negated {
				break // an iterator that went on would panic
			}
		}
	}
}
