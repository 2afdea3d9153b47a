package research

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

// synonymGroups has words that people and manuals use for the same thing in instructions.
var synonymGroups = []string{
	"disable off stop prevent skip", "enable activate", "remove delete uninstall", "create generate",
	"change set configure specify", "run execute", "start launch", "show display print list",
	"folder directory dir", "environment env", "configuration config", "development dev", "production prod",
	"application app", "parameter argument param", "option flag setting", "update upgrade", "many multiple",
	"every all", "custom own", "limit maximum max", "minimum min", "repository repo", "authentication auth",
	"database db", "check verify", "specific particular given certain", "latest newest", "different another other", "single one", "short shorter shorten",
}

// synonyms has the words of each term's group.
var synonyms = func() map[string][]prose.Word {
	var analyzer prose.Analyzer
	found := map[string][]prose.Word{}
	for _, group := range synonymGroups {
		words := slices.Collect(analyzer.Words(group))
		for _, word := range words {
			found[word.Term] = append(found[word.Term], words...)
		}
	}
	return found
}()

// asksHow matches a request for instructions.
var asksHow = lazy.Regexp(`(?i)\bhow\s+(?:to|(?:do|does|can|could|should|would)\s+(?:i|we|you|one))\b|` +
	`\b(?:can|could|should|do)\s+(?:i|we)\b|\b(?:ways?|possible|steps|want|need)\s+to\b|\b(?:which|what)\s+(?:option|flag|setting|command)\b`)

// otherWordsFor gives the synonyms of a query's words.
func otherWordsFor(query string) string {
	var words []string
	for word := range new(prose.Analyzer).Words(query) {
		for _, other := range synonyms[word.Term] {
			words = append(words, other.Text)
		}
	}
	return strings.Join(words, " ")
}
