package machine

import (
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// Sandbox confines an exec tool. Its paths add to those that every sandbox has, and
// are from the machine's folder unless absolute.
type Sandbox struct{ Read, Write []string }

var sandboxKeys = strings.Fields("read write")

func (l *loader) sandbox(tool *node) *Sandbox {
	n := tool.Get("sandbox")
	switch {
	case n == nil:
	case tool.Get("exec") == nil:
		l.Addf(n.Pos, "only an exec tool can have a sandbox; remove it")
	case n.Kind == document.Map:
		l.keys(n, "sandbox", sandboxKeys)
		return &Sandbox{Read: l.sandboxPaths(n.Get("read"), "read"), Write: l.sandboxPaths(n.Get("write"), "write")}
	case n.Scalar == true:
		return &Sandbox{}
	case n.Scalar != false:
		l.Addf(n.Pos, "sandbox must be true, false or a map such as {write: [out]}, not %s", n.Describe())
	}
	return nil
}

func (l *loader) sandboxPaths(n *node, what string) []string {
	var paths []string
	for _, item := range l.list(n, what) {
		path := l.text(item, "a path")
		if item.Scalar == "" || strings.HasPrefix(path, "~") || strings.ContainsAny(path, "*\x00") {
			l.Addf(item.Pos, "%s takes plain paths, with no ~ or *; write one in full, or from this file's folder", what)
		}
		paths = append(paths, path)
	}
	return paths
}
