package machine

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// HTTP is the request that an http tool makes.
type HTTP struct {
	Method string
	// URL may hold {NAME} for an argument, anywhere after its host.
	URL     string
	Headers []Header
}

// Header is Text, followed by the secret in the variable Env if that is named.
type Header struct {
	Name, Text, Env string
}

var (
	httpKeys    = strings.Fields("method url headers")
	headerKeys  = strings.Fields("env prefix")
	methods     = strings.Fields("GET HEAD DELETE POST PUT PATCH")
	bodyless    = methods[:3]
	placeholder = regexp.MustCompile(`\{([^{}]+)\}`)
	fixedHost   = regexp.MustCompile(`^https?://[^/?#{}@]+([/?][^#]*)?$`)
	headerName  = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func (l *loader) http(t *Tool, n *node) *HTTP {
	if !l.keys(n, "http", httpKeys) {
		return nil
	}
	method := "POST"
	if t.Effect == Read {
		method = "GET"
	}
	address := l.need(n, "url", "http", `"https://HOST/orders/{order_id}"`)
	h := &HTTP{Method: l.word(n.Get("method"), "method", method, methods...), URL: l.text(address, "url")}
	if address != nil {
		if _, err := url.Parse(placeholder.ReplaceAllString(h.URL, "x")); err != nil || !fixedHost.MatchString(h.URL) {
			l.Addf(address.Pos, "url must be http:// or https:// and a fixed host, with no user or fragment; {NAME} may stand in its path or query")
		}
		for _, match := range placeholder.FindAllStringSubmatch(h.URL, -1) {
			l.checkPlaceholder(t, h.URL, match[1], address.Pos)
		}
	}
	for _, f := range l.entries(n.Get("headers"), "headers") {
		h.Headers = append(h.Headers, l.header(f))
	}
	return h
}

// checkPlaceholder also refuses the forms of other template languages, whose marks would be
// sent as part of the URL.
func (l *loader) checkPlaceholder(t *Tool, address, name string, at document.Pos) {
	root, field, dotted := strings.Cut(strings.TrimSpace(name), ".")
	declared := slices.Contains(t.Bound, name) || t.Args.Shape() != nil && slices.Contains(t.Args.Shape().Names(), name)
	switch {
	case l.semantics.FirstLanguage():
		l.checkArgName(t, name, at)
	case strings.Contains(address, "{{"+name+"}}") || strings.Contains(address, "${"+name+"}"):
		l.Addf(at, "write {%s} for an argument, with single braces and no $; to send those, write %%7B, %%7D and %%24", strings.TrimSpace(name))
	case !declared && dotted && root == "args":
		l.Addf(at, "a url holds the names of arguments, not expressions; write {%s}", field)
	case !declared && dotted && (root == "input" || root == "data"):
		l.Addf(at, "a url holds the names of arguments, not expressions; write {NAME}, and give the tool `bind: {NAME: %s}`", name)
	default:
		l.checkArgName(t, name, at)
	}
}

func (l *loader) header(f document.Field) Header {
	h := Header{Name: f.Key}
	if f.Value.Kind == document.Scalar {
		h.Text = l.text(f.Value, "a header")
	} else if l.keys(f.Value, "a header", headerKeys) {
		h.Text, h.Env = l.text(f.Value.Get("prefix"), "prefix"), l.envName(l.need(f.Value, "env", "a header", "API_TOKEN"))
	}
	if !headerName.MatchString(h.Name) || strings.ContainsAny(h.Text, "\r\n\x00") {
		l.Addf(f.Pos, "%q can't be sent as a header; use a name without spaces and a value on one line", h.Name)
	}
	return h
}

// Request gives the URL and body for a call of an http tool. Arguments that the URL does
// not name go in the query for GET, HEAD and DELETE, and otherwise in a JSON body.
func (t *Tool) Request(args map[string]any) (address string, body []byte, err error) {
	h, rest := t.HTTP, maps.Clone(args)
	var blank error
	fill := func(template string, escape func(string) string, mayBeBlank bool) string {
		return placeholder.ReplaceAllStringFunc(template, func(match string) string {
			name := strings.Trim(match, "{}")
			delete(rest, name)
			word, problem := scalarText(name, args[name])
			if err == nil {
				err = problem
			}
			if blank == nil && !mayBeBlank && t.isBlank(name, args[name]) {
				blank = errEmpty(name)
			}
			return escape(word)
		})
	}
	path, query, _ := strings.Cut(h.URL, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = fill(segment, url.PathEscape, false)
		if segments[i] != segment && strings.Trim(segments[i], ".") == "" && err == nil {
			err = fmt.Errorf("%s: %q would change the path that is requested", strings.Trim(segment, "{}"), segments[i])
		}
	}
	fixed, _ := url.ParseQuery(query)
	query = fill(query, url.QueryEscape, t.Effect == Read)
	if !slices.Contains(bodyless, h.Method) {
		body, rest = value.Canonical(rest), nil
	}
	inQuery := slices.Sorted(maps.Keys(rest))
	for _, name := range inQuery {
		if fixed.Has(name) && err == nil {
			err = fmt.Errorf("%s: the tool's URL already sets it", name)
		}
		items, isList := rest[name].([]any)
		if !isList && rest[name] != nil {
			items = []any{rest[name]}
		}
		for _, item := range items {
			query += "&" + url.QueryEscape(name) + "=" + url.QueryEscape(value.Text(item))
		}
	}
	address = strings.Join(segments, "/")
	if query != "" {
		address += "?" + strings.TrimPrefix(query, "&")
	}
	return address, body, cmp.Or(err, blank, t.checkQuery(args, inQuery))
}
