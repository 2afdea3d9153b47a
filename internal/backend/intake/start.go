package intake

import (
	"io"
	"os"
)

// StartOfFile gives a file's first bytes as they are, or "" if it can't be read.
func StartOfFile(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}
