package research

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

const (
	maxCompared = 4
	// maxVersusWords is the length past which "versus" is taken to be part of a statement.
	maxVersusWords = 12
	// maxThingWords is the length past which words are taken for a clause, and not a thing's name.
	maxThingWords = 7
)

const (
	// aspect is what the things are compared in, when it comes after them.
	aspect = `(?:(?:\s*[:,]\s*(?:` + whWords + `)\b|\s*:|\s+(?:in terms of|with respect to|regarding|on|for|by|in)\s)\s*(?P<after>.+?))?\W*$`
	versus = `\s+(?:vs\.?|versus)\s+`
)

var (
	comparisons = []func() *regexp.Regexp{
		lazy.Regexp(`(?i)^(?:(?:please|can you|could you)\s+)?(?:compare|contrast|comparison of)\s+(?:and contrast\s+)?(?:(?P<before>.+?)\s+(?:of|between)\s+)?(?P<things>.+?(?:\s(?:and|with|to|against)\s|` + versus + `).+?)` + aspect),
		lazy.Regexp(`(?i)^(?:(?:please\s+)?(?:what(?:['’]s|\s+(?:is|are|was|were))|(?:is|are)\s+there|explain|describe|summari[sz]e|list|tell\s+me)\s+)?` +
			`(?:(?:the|an?|any|some)\s+)?(?:\w+\s+)?differences?\s+(?:in\s+(?P<before>.+?)\s+)?between\s+(?P<things>.+?\sand\s.+?)` + aspect),
		lazy.Regexp(`(?i)^how\s+(?:do|does|did)\s+(?:(?P<before>.+?)\s+of\s+)?(?P<things>.+?)\s+(?:compare|differ)(?:\s+(?:to|with|from)\s+(?P<other>.+?))?` + aspect),
		lazy.Regexp(`(?i)^(?:which|what|who)\s+(?P<before>[^,:]*\b(?:\w{2,}er|\w{2,}est|more|most|less|least|worse|worst|first|should)\b[^,:]*)[,:]\s*(?P<things>.+?\sor\s.+?)\W*$`),
		lazy.Regexp(`(?i)^(?:` + auxiliaries + `)\s+(?P<things>.+?)\s+(?P<before>(?:more|less|fewer)(?:\s+\S+)?|\w+er|worse)\s+than\s+(?P<other>\D.*?)` + aspect),
		lazy.Regexp(`(?i)^(?:(?P<before>.+?)(?:\s+of|:)\s+)?(?P<things>.+?` + versus + `.+?)` + aspect),
	}
	// onlySeemsToCompare matches idioms and names that have a word of comparison.
	onlySeemsToCompare = lazy.Regexp(`(?i)\b(?:(?:other|rather) than|than (?:one|once|two|twice|three|expected|usual|necessary|allowed|(?:the |its )?(?:limit|maximum|minimum))|vs\.? ?code|versus[ -]host)\b`)
	// notAThing matches the start of what can't be one side of a comparison.
	notAThing  = lazy.Regexp(`(?i)^(?:i|we|you|there|two|both|not|if|whether|and|or|is|are|do|does|can|should|` + whWords + `)\b(?:\s|$)`)
	mayCompare = lazy.Regexp(`(?i)compar|contrast|differ|\s(?:or|than|vs\.?|versus)\s`)
	between    = lazy.Regexp(`(?i),?\s+(?:and|or|with|to|against|vs\.?|versus)\s+|,\s+`)
)

// compared gives a query for each thing that a part compares.
func compared(part string) (sides []string) {
	if !asks(part) && (strings.HasSuffix(part, ".") || len(strings.Fields(part)) > maxVersusWords) ||
		!mayCompare().MatchString(onlySeemsToCompare().ReplaceAllString(part, " ")) {
		return nil
	}
	// "How do I compare a date with today?" asks for instructions.
	if asksHow().MatchString(part) && strings.HasPrefix(strings.ToLower(part), "how") {
		return nil
	}
	for _, pattern := range comparisons {
		found := pattern().FindStringSubmatch(part)
		if found == nil {
			continue
		}
		group := func(name string) string {
			if i := pattern().SubexpIndex(name); i >= 0 {
				return found[i]
			}
			return ""
		}
		things := slices.DeleteFunc(append(between().Split(group("things"), maxCompared), group("other")), func(s string) bool { return s == "" })
		if slices.ContainsFunc(things, func(s string) bool { return notAThing().MatchString(s) || len(strings.Fields(s)) > maxThingWords }) {
			continue
		}
		for _, name := range things {
			sides = append(sides, strings.Join(strings.Fields(name+" "+group("before")+" "+group("after")), " "))
		}
		return sides
	}
	return nil
}
