package machine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/data/document"
)

// Header is Text, followed by the value of the variable Env or of the argument Arg, if one is named.
type Header struct {
	Name, Text, Env string
	// Public says that the variable is no secret.
	Public bool
	// Arg is sent in the header alone.
	Arg string
	// Copies names the arguments that stand in Text as {NAME}. They are sent as usual too.
	Copies []string
}

var (
	headerKeys     = strings.Fields("env prefix secret")
	httpHeaderKeys = append(strings.Fields("arg"), headerKeys...)
	headerName     = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	// headerPlaceholder takes only what looks like a name, since a header may hold JSON.
	headerPlaceholder = regexp.MustCompile(`\{([A-Za-z_][A-Za-z0-9_.]*)\}`)
	// framingHeaders say where a request goes, or how it is read.
	framingHeaders = strings.Fields("host connection upgrade content-length content-type content-encoding transfer-encoding")
)

func (l *loader) header(f document.Field, keys []string) Header {
	h, n := Header{Name: f.Key}, f.Value
	switch {
	case n.Kind == document.Scalar:
		h.Text = l.text(n, "a header")
	case !l.keys(n, "a header", keys):
	case n.Get("arg") == nil:
		h.Text, h.Env = l.text(n.Get("prefix"), "prefix"), l.envName(l.need(n, "env", "a header", "API_TOKEN"))
		h.Public = !l.flag(n.Get("secret"), "secret", true)
	case n.Get("env") != nil || n.Get("secret") != nil:
		l.Addf(n.Pos, "a header takes arg or env, and not both")
	default:
		h.Text, h.Arg = l.text(n.Get("prefix"), "prefix"), l.text(n.Get("arg"), "arg")
	}
	if !headerName.MatchString(h.Name) || strings.ContainsAny(h.Text, "\r\n\x00") {
		l.Addf(f.Pos, "%q can't be sent as a header; use a name without spaces and a value on one line", h.Name)
	}
	return h
}

// httpHeader reads a header of an http tool, which may hold arguments.
func (l *loader) httpHeader(t *Tool, f document.Field) Header {
	h := l.header(f, httpHeaderKeys)
	if h.Arg != "" {
		l.checkArgName(t, h.Arg, f.Value.Pos)
	} else if h.Env == "" && !l.semantics.FirstLanguage() {
		for _, match := range headerPlaceholder.FindAllStringSubmatch(h.Text, -1) {
			h.Copies = append(h.Copies, match[1])
			if !l.pinned { // A run that the first version started may never call the tool.
				l.checkPlaceholder(t, "a header", h.Text, match[1], f.Value.Pos)
			}
		}
	}
	if len(h.args()) > 0 && slices.Contains(framingHeaders, strings.ToLower(h.Name)) {
		l.Addf(f.Pos, "%s says where the request goes or how it is read, so no argument may set it", h.Name)
	}
	return h
}

// args names the arguments that the header holds.
func (h Header) args() []string {
	if h.Arg != "" {
		return []string{h.Arg}
	}
	return h.Copies
}

// Fill gives the header's value for a call, up to that of its variable.
func (h Header) Fill(args map[string]any) (string, error) {
	words := map[string]string{}
	for _, name := range h.args() {
		word, err := scalarText(name, args[name])
		alone := h.Text == "" || h.Text == "{"+name+"}"
		switch {
		case err != nil:
			return "", err
		case word == "":
			return "", errEmpty(name)
		case strings.ContainsFunc(word, unicode.IsControl) || word != strings.TrimSpace(word):
			return "", fmt.Errorf("%s: has a control character, or a space at one end, which the header %s can't hold", name, h.Name)
		case !alone && strings.ContainsAny(word, `,;"\`):
			return "", fmt.Errorf(`%s: has one of , ; " \ and so could add to what the header %s says`, name, h.Name)
		}
		words[name] = word
	}
	if len(h.Copies) == 0 {
		return h.Text + words[h.Arg], nil
	}
	return headerPlaceholder.ReplaceAllStringFunc(h.Text, func(match string) string { return words[strings.Trim(match, "{}")] }), nil
}

func (h Header) describe() string {
	text := fmt.Sprintf("header %s: %q", strings.ToLower(h.Name), h.Text)
	switch {
	case h.Arg != "":
		return fmt.Sprintf("%s + {arg: %q}", text, h.Arg)
	case h.Public:
		return text + " + $" + h.Env + " (no secret)"
	case h.Env != "":
		return text + " + $" + h.Env
	}
	return text
}
