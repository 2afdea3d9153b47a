package document

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// Limits on a document that becomes a tree.
const (
	MaxBytes = 4 << 20
	// Aliases may add at most maxAliasedNodes nodes and MaxBytes of text.
	maxAliasedNodes = 100_000
)

// versionDirective finds "%YAML 1.2". The library's parser accepts only 1.1
// there, and scalars are read by 1.2's rules either way.
var versionDirective = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\r?\n)*%YAML[ \t]+)1\.2`)

// YAML reads one YAML 1.2 document. It returns nil if it reported a problem that
// leaves no tree to check.
func YAML(data []byte, report *Report) *Node { return userFiles.YAML(data, report) }

// YAML is [YAML] in this dialect.
func (d Dialect) YAML(data []byte, report *Report) *Node {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	decoder := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(data, []byte("${1}1.1"))))
	var root *yaml.Node
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			report.Addf(Pos{}, "the file is empty")
			return nil
		case errors.Is(err, io.EOF):
			c := converter{dialect: d, report: report}
			return c.convert(root, 0, nil)
		case err != nil:
			reportYAML(err, data, report)
			return nil
		case len(next.Content) == 0 || isBlank(next.Content[0]):
		case root != nil:
			report.Addf(positionOf(&next), "a second YAML document starts here; a file holds one")
			return nil
		default:
			root = next.Content[0]
		}
	}
}

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" }

func positionOf(n *yaml.Node) Pos { return Pos{Line: n.Line, Column: n.Column} }

var yamlFixes = []struct{ symptom, fix string }{
	{"depth", "flatten it"},
	{"tab", "indent with spaces"},
	{"cannot start any token", "indent with spaces, and quote text that starts with @, ` or %"},
	{"mapping values are not allowed", `check the indentation, and quote text that holds ": "`},
	{"UTF-8", "save the file as UTF-8"},
	{"control characters", `save the file as UTF-8, and write a control character as an escape in double quotes ("\0")`},
	{"alphabetic or numeric", "quote text that starts with * or &"},
	{"anchor", "define it with & before it is used, or quote text that starts with *"},
	{"YAML tag", "quote an expression that starts with !"},
	{"expected ',' or", "check the brackets, and inside {…} or […] quote a URL or an expression that holds a comma, a bracket or a brace"},
	{"", "check the indentation, brackets and quotes, and quote an expression that holds YAML's punctuation"},
}

func reportYAML(err error, data []byte, report *Report) {
	at, message := Pos{}, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		at, message = Pos{Line: load.Mark.Line, Column: load.Mark.Column}, load.Message
		if load.ContextMsg != "" && load.ContextMark.Line != load.Mark.Line {
			message += " " + load.ContextMsg + " at " + load.ContextMark.String()
		}
	}
	if at.Line == 0 {
		at = firstUnreadable(data)
	}
	for _, known := range yamlFixes {
		if strings.Contains(message, known.symptom) {
			report.Addf(at, "not valid YAML: %s; %s", text.Clip(message, 200), known.fix)
			return
		}
	}
}

// firstUnreadable finds a character that YAML does not allow, for which the
// library gives no line.
func firstUnreadable(data []byte) Pos {
	at := Pos{Line: 1, Column: 1}
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		switch {
		case r == '\n':
			at = Pos{Line: at.Line + 1}
		case r == utf8.RuneError && size == 1, unicode.IsControl(r) && !strings.ContainsRune("\t\r\u0085", r):
			return at
		}
		at.Column++
		data = data[size:]
	}
	return Pos{}
}

// converter turns the library's nodes into this package's.
type converter struct {
	dialect                    Dialect
	report                     *Report
	aliasedNodes, aliasedBytes int
}

// convert returns nil once a limit is passed. alias is the outermost alias that
// is being expanded.
func (c *converter) convert(n *yaml.Node, depth int, alias *yaml.Node) *Node {
	if alias != nil {
		c.aliasedNodes++
		c.aliasedBytes += len(n.Value)
		if c.aliasedNodes > maxAliasedNodes || c.aliasedBytes > MaxBytes || depth >= value.MaxDepth {
			c.report.Addf(positionOf(alias), "aliases expand past the limit of %d values, %d MiB or %d levels; nest fewer aliases in anchors",
				maxAliasedNodes, MaxBytes>>20, value.MaxDepth)
			return nil
		}
	}
	switch {
	case n.Kind == yaml.AliasNode && alias == nil:
		return c.convert(n.Alias, depth, n)
	case n.Kind == yaml.AliasNode:
		return c.convert(n.Alias, depth, alias)
	case n.Style&yaml.TaggedStyle != 0 && !coreTags[n.ShortTag()]:
		c.report.Addf(positionOf(n), "the YAML tag %s means nothing here; quote text or an expression that starts with !", text.Clip(n.Tag, 40))
		return nil
	case n.Kind == yaml.ScalarNode:
		v, err := c.dialect.scalar(n)
		if err != nil {
			c.report.Addf(positionOf(n), "%v", err)
			v = n.Value // as if it were quoted, so that the one mistake is reported once
		}
		out := &Node{Pos: positionOf(n), Scalar: v}
		if value.Text(v) != n.Value {
			out.Written = n.Value
		}
		return out
	case depth >= value.MaxDepth:
		c.report.Addf(positionOf(n), "%v", value.ErrTooDeep)
		return nil
	}
	items := make([]*Node, len(n.Content))
	for i, item := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && item.Style == 0 {
			if item.Value == "<<" {
				c.report.Addf(positionOf(item), "YAML 1.2 has no merge key <<; write the keys out, or alias the whole map")
				return nil
			} else if isCode(item.Value) {
				item.Style = yaml.DoubleQuotedStyle // a key is text as it was written, so it needs no quotes
			}
		}
		items[i] = c.convert(item, depth+1, alias)
		if items[i] == nil {
			return nil
		}
	}
	if n.Kind == yaml.SequenceNode {
		return &Node{Pos: positionOf(n), Kind: List, Items: items}
	}
	return c.mapOf(positionOf(n), items)
}

// mapOf builds a map from keys and values that alternate.
func (c *converter) mapOf(at Pos, items []*Node) *Node {
	m := newMapBuilder(at)
	for i := 0; i < len(items); i += 2 {
		key := items[i]
		if key.Kind != Scalar {
			c.report.Addf(key.Pos, "a key must be text, not %s; quote text that starts with { or [", key.Describe())
			continue
		}
		m.add(Field{Pos: key.Pos, Key: cmp.Or(key.Written, value.Text(key.Scalar)), Value: items[i+1]}, c.report)
	}
	return m.node
}
