package schema

import (
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A text that takes more steps or more depth than this does not match.
const (
	baseMatchSteps    = 1000
	matchStepsPerChar = 100
	maxMatchDepth     = 100_000
)

// parseForBacktracking reads a [translation], and turns every kind of repetition into a count.
func parseForBacktracking(translated string) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err == nil {
		readCounts(tree)
	}
	return tree, err
}

func readCounts(re *syntax.Regexp) {
	for _, sub := range re.Sub {
		readCounts(sub)
	}
	switch kind, numbers, _ := strings.Cut(re.Name, "_"); {
	case kind == "count":
		least, most, _ := strings.Cut(numbers, "_")
		re.Op, re.Max = syntax.OpRepeat, -1
		re.Min, _ = strconv.Atoi(least)
		if most != "" {
			re.Max, _ = strconv.Atoi(most)
		}
	case re.Op == syntax.OpCapture:
		re.Name = kind
		re.Cap, _ = strconv.Atoi(numbers)
	case re.Op == syntax.OpStar:
		re.Op, re.Min, re.Max = syntax.OpRepeat, 0, -1
	case re.Op == syntax.OpPlus:
		re.Op, re.Min, re.Max = syntax.OpRepeat, 1, -1
	case re.Op == syntax.OpQuest:
		re.Op, re.Min, re.Max = syntax.OpRepeat, 0, 1
	}
}

// backtracker matches one text against a pattern that has lookarounds or back-references.
type backtracker struct {
	text         []rune
	steps, depth int
	captured     map[int][]rune
}

// rest matches what remains of a pattern, from a place in the text.
type rest func(at int) bool

func anywhere(int) bool { return true }

func search(re *syntax.Regexp, text string) bool {
	b := &backtracker{text: []rune(text), captured: map[int][]rune{}}
	b.steps = baseMatchSteps + matchStepsPerChar*len(b.text)
	for at := 0; at <= len(b.text) && b.steps > 0; at++ {
		if b.match(re, at, anywhere) {
			return b.steps > 0
		}
	}
	return false
}

func (b *backtracker) match(re *syntax.Regexp, at int, then rest) bool {
	b.steps--
	b.depth++
	defer func() { b.depth-- }()
	if b.steps <= 0 || b.depth > maxMatchDepth {
		b.steps = 0
		return false
	}
	//exhaustive:ignore The rest take one character or none.
	switch re.Op {
	case syntax.OpLiteral:
		return b.literal(re.Rune, re.Flags&syntax.FoldCase != 0, at, then)
	case syntax.OpConcat:
		return b.sequence(re.Sub, at, then)
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return b.match(sub, at, then) })
	case syntax.OpRepeat:
		return b.repeat(re, 0, at, then)
	case syntax.OpCapture:
		return b.group(re, at, then)
	}
	if takesOne(re) {
		return b.accepts(re, at) && then(at+1)
	}
	return b.holds(re.Op, at) && then(at)
}

func (b *backtracker) literal(want []rune, fold bool, at int, then rest) bool {
	for i, r := range want {
		b.steps--
		if at+i >= len(b.text) || b.text[at+i] != r && (!fold || unicode.ToLower(b.text[at+i]) != unicode.ToLower(r)) {
			return false
		}
	}
	return then(at + len(want))
}

func (b *backtracker) sequence(parts []*syntax.Regexp, at int, then rest) bool {
	if len(parts) == 0 {
		return then(at)
	}
	return b.match(parts[0], at, func(next int) bool { return b.sequence(parts[1:], next, then) })
}

// repeat goes on with a count that has matched so many times already.
func (b *backtracker) repeat(re *syntax.Regexp, times, at int, then rest) bool {
	if takesOne(re.Sub[0]) { // A loop, so that a long text needs no depth.
		end := at
		for end-at != re.Max && b.accepts(re.Sub[0], end) {
			end++
		}
		for b.steps -= end - at; end-at >= re.Min && b.steps > 0; end-- {
			if then(end) {
				return true
			}
		}
		return false
	}
	again := func(next int) bool { return (next > at || times < re.Min) && b.repeat(re, times+1, next, then) }
	return times != re.Max && b.match(re.Sub[0], at, again) || times >= re.Min && then(at)
}

func (b *backtracker) group(re *syntax.Regexp, at int, then rest) bool {
	switch sub := re.Sub[0]; re.Name {
	case "ahead", "notAhead":
		return b.match(sub, at, anywhere) == (re.Name == "ahead") && then(at)
	case "behind", "notBehind":
		found := false
		for from := at; from >= max(0, at-widest(sub, at)) && !found && b.steps > 0; from-- {
			found = b.match(sub, from, func(end int) bool { return end == at })
		}
		return found == (re.Name == "behind") && then(at)
	case "same":
		return b.literal(b.captured[re.Cap], false, at, then)
	default:
		return b.match(sub, at, func(end int) bool {
			before := b.captured[re.Cap]
			b.captured[re.Cap] = b.text[at:end]
			matched := then(end)
			if !matched {
				b.captured[re.Cap] = before
			}
			return matched
		})
	}
}

// widest is a bound on how many characters re takes, and is at most limit.
func widest(re *syntax.Regexp, limit int) (width int) {
	switch {
	case takesOne(re):
		return 1
	case re.Op == syntax.OpRepeat && (re.Max < 0 || re.Max > limit), re.Name == "same":
		return limit
	case re.Op == syntax.OpRepeat:
		return min(limit, re.Max*widest(re.Sub[0], limit))
	}
	for _, sub := range re.Sub {
		width += widest(sub, limit)
	}
	return min(limit, width+len(re.Rune))
}

func takesOne(re *syntax.Regexp) bool {
	return re.Op == syntax.OpCharClass || re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
}

// accepts takes a pattern for which takesOne holds.
func (b *backtracker) accepts(re *syntax.Regexp, at int) bool {
	if at >= len(b.text) {
		return false
	} else if re.Op != syntax.OpCharClass {
		return re.Op == syntax.OpAnyChar || b.text[at] != '\n'
	}
	// The class lists the first and the last character of each range, in order.
	i, isBound := slices.BinarySearch(re.Rune, b.text[at])
	return isBound || i%2 == 1
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// holds reports whether an assertion is true between two characters.
func (b *backtracker) holds(op syntax.Op, at int) bool {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = b.text[at-1]
	}
	if at < len(b.text) {
		after = b.text[at]
	}
	return op == syntax.OpEmptyMatch || syntax.EmptyOpContext(before, after)&assertions[op] != 0
}
