package research

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

var (
	pronoun = lazy.Regexp(`\b([Ii]ts?|[Tt]hey|them|[Tt]heir|[Ss]he|[Hh]e|him|his|her)\b|(?i)\b(that|this|these|those)(?:\s+\w+)?\W*$`)
	// emptyIt stands for nothing, as in "is it safe to swim".
	emptyIt      = lazy.Regexp(`(?i)\bit\s+(?:\w+\s+){1,2}(?:to|that)\s`)
	comparative  = lazy.Regexp(`(?i)\b(better|worse|cheaper|faster|slower|safer|bigger|larger|smaller|easier|harder|older|newer|(?:more|less)\s+\w+(?:ive|ent|ble|ful))\b`)
	standard     = lazy.Regexp(`(?i)\b(?:than|or|vs|versus|compared?|between)\b`)
	superlative  = lazy.Regexp(`(?i)\b(best|worst)\b`)
	criterion    = lazy.Regexp(`(?i)\b(?:for|by|at|to|in terms)\b`)
	relativeTime = lazy.Regexp(`(?i)\b(recently|lately|latest|nowadays|soon|these days|last time)\b`)
	year         = lazy.Regexp(`\b[12]\d{3}\b`)
	filler       = prose.NewSet("stuff thing things something anything whatever")
)

// ambiguities says what a query leaves open. It reads the wording alone, so it can't
// know that a name fits two things.
func ambiguities(analyzer *prose.Analyzer, query string) []string {
	found := []string{}
	flag := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	var words []string
	for word := range analyzer.Words(query) {
		if !filler.Has(word.Text) {
			words = append(words, word.Text)
		} else if len(found) == 0 {
			flag("%q could be anything", word.Text)
		}
	}
	switch {
	case len(words) == 0:
		flag("it names no subject")
	case len(words) == 1:
		flag("%q alone could ask many things", words[0])
	}
	if at := pronoun().FindStringSubmatchIndex(query); at != nil && len(analyzer.Terms(framing().ReplaceAllString(query[:at[0]], ""))) == 0 && !emptyIt().MatchString(query) {
		flag("nothing says what %q refers to", query[at[0]:max(at[3], at[5])])
	}
	if !asks(query) {
		return found
	}
	if word := comparative().FindString(query); word != "" && !standard().MatchString(query) {
		flag("it does not say %s than what", strings.ToLower(word))
	}
	if word := superlative().FindString(query); word != "" && !criterion().MatchString(query) {
		flag("it does not say %s by what measure", strings.ToLower(word))
	}
	if word := relativeTime().FindString(query); word != "" && !year().MatchString(query) {
		flag("%q gives no date", word)
	}
	return found
}
