package index

import (
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

const maxNames = 20

var (
	quoted = lazy.Regexp("\"([^\"]+)\"|“([^”]+)”|`([^`]+)`|(?:^|\\s)['‘](.+?)['’](?:$|[\\s.,?!])")
	// request is the words before a name, as in "show me the paper titled".
	request = lazy.Regexp(`(?i)^(?:please\s+)?(?:(?:find|show|open|get|fetch|read|retrieve|summari[sz]e|look up|give|what does|what is in|what's in)\s+(?:me\s+)?)?` +
		`(?:(?:the\s+)?(?:document|doc|file|paper|article|page|record|report|abstract)\b[\s:]*(?:with\s+(?:the\s+)?)?)?` +
		`(?:(?:(?:en)?titled?|called|named|id|number)\b[\s:=]*)?#?`)
	cued = lazy.Regexp(`(?i)(?:\b(?:document|doc|id|file)\b(?:\s+id\b)?[\s:=#]+|#)(\S+)`)
	// idLike is a word that is no word of a language, and no plain number.
	idLike = lazy.Regexp(`\pL.*[\d/_]|[\d/_].*\pL|\w\.\pL{2,}`)
)

// names lists the parts of a query that may be a document's id, title or file name.
// A plain word or number in a longer query needs a cue, so that "1 in 5" does not
// ask for the documents 1 and 5.
func names(query string) (found []string) {
	const edges = `"'“”‘’()[]<>,;:?!.` + "`"
	query = strings.TrimSpace(query)
	bare := request().ReplaceAllString(query, "")
	found = append(found, query, bare, strings.TrimSuffix(strings.TrimRight(bare, edges), " say"))
	for _, groups := range quoted().FindAllStringSubmatch(query, maxNames) {
		found = append(found, strings.Join(groups[1:], ""))
	}
	for _, groups := range cued().FindAllStringSubmatch(query, maxNames) {
		found = append(found, strings.Trim(groups[1], edges))
	}
	for word := range strings.FieldsSeq(query) {
		if word = strings.TrimLeft(strings.TrimRight(word, edges), `"'“‘([<`); len(found) < 3*maxNames && idLike().MatchString(word) {
			found = append(found, word)
		}
	}
	return found
}
