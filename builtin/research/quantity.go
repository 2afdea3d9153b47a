package research

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/search/prose"
)

// quantity is a number or a range, of some unit.
type quantity struct {
	text, unit string
	low, high  float64
}

var (
	numberWords = strings.Fields("two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty")
	scales      = map[string]float64{"": 1, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
	number      = `((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|(?:` + strings.Join(numberWords, "|") + `)\b)`
	scale       = `(?:\s*(hundred|thousand|million|billion)\b)?`
	// A number that is part of a name, such as IL-6, is none.
	measured = lazy.Regexp(`(?:^|[\s(~])(?:(about|around|approximately|roughly|nearly|at least|more than|over|above|at most|less than|fewer than|under|below|up to|between)\s+)?` +
		`([$€£]?)([-−]?)` + number + scale + `(?:\s*%?\s*(to|and|-|–)\s*[$€£]?` + number + scale + `)?[\s-]?(%|per ?cent\b|°?\pL+)?`)
)

func quantities(analyzer *prose.Analyzer, text string) (found []quantity) {
	text = strings.ToLower(text)
	if !strings.ContainsAny(text, "0123456789") && !slices.ContainsFunc(numberWords, func(w string) bool { return strings.Contains(text, w) }) {
		return nil
	}
	for _, m := range measured().FindAllStringSubmatch(text, -1) {
		bound, currency, minus, unit := m[1], m[2], m[3], m[9]
		q := quantity{text: strings.TrimLeft(m[0], " \t\n(~"), low: parseNumber(m[4]) * scales[m[5]]}
		if minus != "" {
			q.low = -q.low
		}
		if q.high = q.low; m[7] != "" {
			if q.high = parseNumber(m[7]) * scales[m[8]]; m[5] == "" && q.low*scales[m[8]] <= q.high {
				q.low *= scales[m[8]] // 2 to 3 million
			}
			q.low, q.high = min(q.low, q.high), max(q.low, q.high)
		}
		terms := analyzer.Terms(unit)
		switch {
		case currency != "":
			q.unit = currency
		case unit == "%" || strings.ReplaceAll(unit, " ", "") == "percent":
			q.unit = "%"
		case len(m[4]) == 4 && year().MatchString(m[4]) && q.low < 2200 && !strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(unit, "was"), "is"), "s"):
			q.unit, q.text = calendarYear, strings.TrimSpace(strings.TrimSuffix(q.text, unit))
		case len(terms) > 0:
			q.unit = terms[0]
		default:
			q.text = strings.TrimSpace(strings.TrimSuffix(q.text, unit))
		}
		switch bound {
		case "about", "around", "approximately", "roughly", "nearly":
			if q.unit != calendarYear {
				q.low, q.high = q.low-0.1*math.Abs(q.low), q.high+0.1*math.Abs(q.high)
			}
		case "at least", "more than", "over", "above":
			q.high = math.Inf(1)
		case "at most", "less than", "fewer than", "under", "below", "up to":
			q.low = math.Inf(-1)
		}
		found = append(found, q)
	}
	return found
}

const calendarYear = "calendar year"

func parseNumber(s string) float64 {
	if i := slices.Index(numberWords, s); i >= 0 {
		return float64(i + 2)
	}
	n, _ := strconv.ParseFloat(strings.ReplaceAll(s, ",", ""), 64) // too large is infinite
	return n
}

func (q quantity) overlaps(other quantity) bool {
	return q.unit == other.unit && q.low <= other.high && other.low <= q.high
}

// disagree finds a unit that both sides give, with no value in common.
func disagree(as, bs []quantity) (a, b quantity, found bool) {
	for _, a := range as {
		i := slices.IndexFunc(bs, func(b quantity) bool { return b.unit == a.unit })
		agreed := slices.ContainsFunc(as, func(other quantity) bool { return other.unit == a.unit && slices.ContainsFunc(bs, other.overlaps) })
		if i >= 0 && !agreed {
			return a, bs[i], true
		}
	}
	return a, b, false
}
