// Package screening checks a name against a sanctions list and a file of news
// articles, and has a toy bank for the kyc example.
//
// The tools take no threshold. They report scores, and a machine's rules say what
// counts as a hit, so that a result can be shown to a model and give none away.
package screening

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/text"
)

const (
	// nearScore is the least score at which an entry or an article is listed.
	nearScore    = 75
	mostListed   = 10
	maxFileBytes = 64 << 20
)

// Funcs returns the tools screening.sanctions, screening.media,
// screening.open_account and screening.find_account.
func Funcs() []pawl.Func {
	return []pawl.Func{
		pawl.NewFunc("screening.sanctions", pawl.Read, screen),
		pawl.NewFunc("screening.media", pawl.Read, searchMedia),
		pawl.NewFunc("screening.open_account", pawl.Write, openAccount),
		pawl.NewFunc("screening.find_account", pawl.Read, findAccount),
	}
}

// readFile gives the text of a file under the machine's folder.
func readFile(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s can't be read: %w; put it in the machine's folder", name, path.Err)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s can't be read: %w", name, err)
	} else if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", name)
	}
	return data, nil
}
