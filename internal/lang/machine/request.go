package machine

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

// Request gives the URL and body for a call of an http tool. The URL lacks the tool's base.
// Arguments with no place of their own go in the query for GET, HEAD and DELETE, and otherwise
// in the body. It also fails if an argument does not fit a header.
func (t *Tool) Request(args map[string]any) (address string, body []byte, err error) {
	h, rest := t.HTTP, maps.Clone(args)
	for _, header := range h.Headers {
		if _, err := header.Fill(args); err != nil {
			return "", nil, err
		} else if header.Arg != "" {
			delete(rest, header.Arg)
		}
	}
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
	names := slices.Sorted(maps.Keys(rest))
	var unsendable error
	switch {
	case slices.Contains(bodyless, h.Method):
		var more string
		if more, unsendable = t.query(args, names, fixed); more != "" {
			query += "&" + more
		}
	case h.Form:
		var form string
		form, unsendable = t.form(args, names)
		body = []byte(form)
	default:
		body = value.Canonical(rest)
	}
	address = strings.Join(segments, "/")
	if query != "" {
		address += "?" + strings.TrimPrefix(query, "&")
	}
	return address, body, cmp.Or(err, blank, unsendable)
}

// query encodes the named arguments, to follow the fixed parameters of the tool's URL.
func (t *Tool) query(args map[string]any, names []string, fixed url.Values) (string, error) {
	if i := slices.IndexFunc(names, fixed.Has); i >= 0 {
		return "", errFixed(names[i])
	} else if err := t.checkQuery(args, names); err != nil {
		return "", err
	}
	if t.HTTP.Form {
		form, err := t.form(args, names)
		for pair := range strings.SplitSeq(form, "&") {
			key, _, _ := strings.Cut(pair, "=")
			if key, _ = url.QueryUnescape(key); fixed.Has(key) {
				return "", errFixed(key)
			}
		}
		return form, err
	}
	var pairs []string
	for _, name := range names {
		items, isList := args[name].([]any)
		if !isList && args[name] != nil {
			items = []any{args[name]}
		}
		for _, item := range items {
			pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value.Text(item)))
		}
	}
	return strings.Join(pairs, "&"), nil
}

func errFixed(name string) error { return fmt.Errorf("%s: the tool's URL already sets it", name) }
