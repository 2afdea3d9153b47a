package httptool

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// These follow RFC 8288. A URL or a quoted value may hold commas and semicolons.
const linkParamPattern = `\s*;\s*([^\s=;,]*)\s*(?:=\s*("(?:[^"\\]|\\.)*"|[^;,"]*))?`

var (
	linkValue = regexp.MustCompile(`^[\s,]*<([^>]*)>((?:` + linkParamPattern + `)*)\s*(?:,|$)`)
	linkParam = regexp.MustCompile(linkParamPattern)
)

// nextLink gives the target whose relation is "next", or "" if there is none. A header that
// can't be read is an error, since it may be the one that leads on.
func nextLink(headers []string) (string, error) {
	for rest := strings.Join(headers, ","); strings.Trim(rest, ", \t") != ""; {
		link := linkValue.FindStringSubmatch(rest)
		if link == nil {
			return "", errors.New("its Link header can't be read")
		}
		for _, param := range linkParam.FindAllStringSubmatch(link[2], -1) {
			relations := strings.Fields(strings.ToLower(strings.Trim(param[2], `"' `)))
			if strings.EqualFold(param[1], "rel") && slices.Contains(relations, "next") {
				return link[1], nil
			}
		}
		rest = rest[len(link[0]):]
	}
	return "", nil
}
