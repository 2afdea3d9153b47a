package patch

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

type edit struct {
	Path   string  `json:"path"`
	Old    *string `json:"old"`
	New    *string `json:"new"`
	Delete bool    `json:"delete"`
}

// badEdit is a fault in what was proposed, which another attempt could mend.
type badEdit struct{ error }

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// lineEnd is "\n" or "\r\n" if every line ends so, and otherwise empty.
func lineEnd(content string) string {
	switch lines, crlf := strings.Count(content, "\n"), strings.Count(content, "\r\n"); {
	case lines > 0 && crlf == 0:
		return "\n"
	case lines > 0 && crlf == lines:
		return "\r\n"
	}
	return ""
}

// endLines gives every line that end. An empty one changes nothing.
func endLines(content, end string) string {
	if end == "" {
		return content
	}
	return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\n", end)
}

// shown is a file as a model sees it.
func shown(content string) string {
	if lineEnd(content) == "\r\n" {
		return endLines(content, "\n")
	}
	return content
}

// apply gives a file's content after the edit. An absent file is nil.
func (e edit) apply(content *string) (*string, error) {
	switch {
	case e.Delete && (e.Old != nil && *e.Old != "" || e.New != nil && *e.New != ""):
		return nil, errors.New("delete removes the whole file, so it takes no old or new")
	case e.Delete && content == nil:
		return nil, errors.New("there is no such file to delete")
	case e.Delete:
		return nil, nil
	case e.Old == nil || e.New == nil:
		return nil, errors.New("give both old and new, or delete")
	case !isText(*e.New):
		return nil, errors.New("new holds NUL, and only text can be written")
	case *e.Old == "" && content != nil && *content != "":
		return nil, errors.New("an empty old creates a file, and this one exists")
	case *e.Old == "":
		return withinLimit(*e.New)
	case content == nil:
		return nil, errors.New("there is no such file; an empty old creates one")
	}
	end, view, old, replacement := lineEnd(*content), shown(*content), *e.Old, *e.New
	if end != "" {
		old = endLines(old, "\n")
		replacement = endLines(replacement, "\n")
	}
	at := strings.Index(view, old)
	if at < 0 {
		return nil, errors.New("old is not in the file; copy it exactly")
	} else if strings.Contains(view[at+1:], old) {
		return nil, errors.New("old is in the file more than once; include more of the text around it")
	}
	edited := view[:at] + replacement + view[at+len(old):]
	if end == "\r\n" {
		edited = strings.ReplaceAll(edited, "\n", end)
	}
	return withinLimit(edited)
}

func withinLimit(content string) (*string, error) {
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("the file would be over the limit of %d bytes", maxFileBytes)
	}
	return &content, nil
}
