package screening

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxNameChars = 500
	// A word that only one name has costs extraWordCost points, up to mostExtraCost,
	// so that no number of added words hides a listed name.
	extraWordCost, mostExtraCost = 5, 10
	mostJoined                   = 3
)

// reading is a name as sorted words.
type reading []string

// name is the ways to split a name into words, the plainest first.
type name []reading

// plainLetters spells the Latin letters that Unicode does not split into a letter
// and an accent, and drops what is written for an apostrophe.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h", "ŋ", "n", "ə", "a",
	"'", "", "’", "", "‘", "", "`", "", "ʼ", "", "ʻ", "", "ʿ", "", "ʾ", "",
)

func fold(s string) string {
	return plainLetters.Replace(strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(strings.ReplaceAll(s, "´", "'"))))
}

func wordsOf(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// parseName reads punctuation both as a space and as nothing, and neighbouring
// words also as one: Abd al-Nur is also written Abdalnur.
func parseName(s string) (n name, err error) {
	s = fold(s)
	words := wordsOf(s)
	if utf8.RuneCountInString(s) > maxNameChars {
		return nil, fmt.Errorf("the name is longer than the limit of %d characters", maxNameChars)
	} else if len(words) == 0 {
		return nil, errors.New("the name has no letters")
	}
	add := func(r reading) {
		slices.Sort(r)
		if !slices.ContainsFunc(n, func(known reading) bool { return slices.Equal(known, r) }) {
			n = append(n, r)
		}
	}
	add(slices.Clone(words))
	var closed reading
	for _, part := range strings.Fields(strings.ReplaceAll(s, ",", " ")) {
		if word := strings.Join(wordsOf(part), ""); word != "" {
			closed = append(closed, word)
		}
	}
	add(closed)
	for i := range words {
		for end := i + 2; end <= min(i+mostJoined, len(words)); end++ {
			add(slices.Concat(words[:i], []string{strings.Join(words[i:end], "")}, words[end:]))
		}
	}
	return n, nil
}

// parseQuery refuses a name in another script, which would match nothing and so
// look clear.
func parseQuery(s string) (name, error) {
	const maxWords = 20
	n, err := parseName(s)
	if err != nil {
		return nil, err
	} else if len(n[0]) > maxWords {
		return nil, fmt.Errorf("the name has more than the limit of %d words", maxWords)
	}
	for _, r := range strings.Join(n[0], "") {
		if r >= utf8.RuneSelf {
			return nil, fmt.Errorf("the name has %q (%U), which can't be compared with a list in Latin letters; spell it as a passport does", r, r)
		}
	}
	return n, nil
}

// score says how alike two names are, from 0 to 100.
func (n name) score(other name) (best int) {
	for _, r := range n {
		best = max(best, r.score(other[0]))
	}
	for _, r := range other[1:] {
		best = max(best, r.score(n[0]))
	}
	return best
}

// score pairs words off, the most alike first, and gives the percentage of their
// letters that need no edit, less the cost of the words left over. One word alone
// is too little to go on, so beside it every letter left over is an edit.
func (r reading) score(other reading) int {
	if len(r) > len(other) || len(r) == len(other) && slices.Compare(r, other) > 0 {
		r, other = other, r
	}
	type pair struct{ i, j, edits, letters int }
	pairs := make([]pair, 0, 32)
	for i, a := range r {
		for j, b := range other {
			pairs = append(pairs, pair{i, j, distance(a, b), max(len(a), len(b))})
		}
	}
	slices.SortStableFunc(pairs, func(p, q pair) int { return p.edits*q.letters - q.edits*p.letters })
	var paired, taken [maxNameChars]bool
	edits, letters, allButOne := 0, 0, 0
	for _, p := range pairs {
		if !paired[p.i] && !taken[p.j] {
			// The least alike pair may be two words left over, such as a title and a middle name.
			if len(r) > 2 && letters > 0 {
				allButOne = 100*(letters-edits)/letters - mostExtraCost
			}
			paired[p.i], taken[p.j] = true, true
			edits, letters = edits+p.edits, letters+p.letters
		}
	}
	if len(r) > 1 {
		return max(0, allButOne, 100*(letters-edits)/letters-min(extraWordCost*(len(other)-len(r)), mostExtraCost))
	}
	right := letters - edits
	for j, word := range other {
		if !taken[j] {
			letters += len(word)
		}
	}
	return 100 * right / letters
}

// distance counts the letters added, dropped, changed or swapped with a neighbour
// to turn a into b.
func distance(a, b string) int {
	var room [96]int
	rows, width := room[:], len(b)+1
	if 3*width > len(rows) {
		rows = make([]int, 3*width)
	}
	older, old, row := rows[:width], rows[width:2*width], rows[2*width:3*width]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			least := old[j]
			if a[i] != b[j] {
				least = 1 + min(least, old[j+1], row[j])
				if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
					least = min(least, older[j-1]+1)
				}
			}
			row[j+1] = least
		}
	}
	return row[len(b)]
}
