package value

// maxDoubleChars is the length of the longest double, as RFC 8785 writes it.
const maxDoubleChars = 25

// Measure gives about how many bytes v takes as JSON, and how deeply it nests. Recorded
// decisions depend on its figures, in which any number that fits 64 bits counts as 2.
func Measure(v any) (bytes, depth int) {
	add := func(key string, item any) {
		b, d := Measure(item)
		bytes, depth = bytes+len(key)+b, max(depth, d)
	}
	switch v := v.(type) {
	case string:
		return len(v) + 2, 0
	case Big:
		return len(v), 0
	case Decimal:
		if len(v) > maxDoubleChars {
			return len(v), 0
		}
		return 2, 0
	case []any:
		for _, item := range v {
			add("", item)
		}
	case map[string]any:
		for key, item := range v {
			add(key, item)
		}
	default:
		return 2, 0
	}
	return bytes + 2, depth + 1
}
