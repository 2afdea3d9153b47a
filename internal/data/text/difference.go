package text

// ClipAtDifference cuts two texts to about n characters each, and keeps the place where they
// first differ.
func ClipAtDifference(a, b string, n int) (string, string) {
	x, y := []rune(a), []rune(b)
	shared := 0
	for shared < len(x) && shared < len(y) && x[shared] == y[shared] {
		shared++
	}
	if from := shared - n/4; max(len(x), len(y)) > n && shared > n/2 {
		a, b = "…"+string(x[from:]), "…"+string(y[from:])
	}
	return Clip(a, n), Clip(b, n)
}
