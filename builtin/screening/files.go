package screening

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
)

const maxFileBytes = 64 << 20

// openFile opens a file under the machine's folder.
func openFile(dir, name string) (*os.File, error) {
	file, err := os.OpenInRoot(dir, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s can't be read: %w; put it in the machine's folder", name, pathErr.Err)
	}
	return file, err
}

// readFile gives the text of a file under the machine's folder.
func readFile(dir, name string) ([]byte, error) {
	file, err := openFile(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s can't be read: %w", name, err)
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", name)
	}
	return data, nil
}
