package value

// Measure gives about how many bytes v takes as JSON, and how deeply it nests.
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
