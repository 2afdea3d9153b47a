package capture

import "bytes"

// maxTailBytes is far more than a record keeps of a log. A cut can halve a secret,
// which is then not recognised, so the cut must lie in the part that is dropped
// after secrets are hidden.
const maxTailBytes = 64 << 10

// Tail keeps the end of what is written to it.
type Tail struct{ data []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*maxTailBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-maxTailBytes-1:]...)
	}
	return len(p), nil
}

// String gives at most the last 64 KiB, from the start of a line if it can.
func (t *Tail) String() string {
	if len(t.data) <= maxTailBytes {
		return string(t.data)
	}
	tail := t.data[len(t.data)-maxTailBytes:]
	if _, lines, _ := bytes.Cut(tail, []byte("\n")); len(lines) > 0 {
		return string(lines)
	}
	return string(tail)
}
