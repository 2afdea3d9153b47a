package names

import (
	"math"
	"math/bits"
	"strings"
)

// These are the costs of the edits that turn one sound into another. Any other edit costs 1.
const (
	changedVowelCost   = 0.65
	closeLetterCost    = 0.45
	addedVowelCost     = 0.35
	addedWeakCost      = 0.7
	swappedLettersCost = 0.6
	// sameSoundCost keeps two spellings of one sound from counting as equal.
	sameSoundCost = 0.05
)

const (
	// Words that are less alike than minSimilarity are different words.
	minSimilarity = 0.57
	// Words that are run together must be more alike, or any short word could vanish into its neighbour.
	minJoinedSimilarity = 0.8
	// shortFormSimilarity is that of a word and its initial, or its first minShortFormLetters
	// or more, such as Rafael and Rafa.
	shortFormSimilarity = 0.8
	minShortFormLetters = 4
)

const (
	vowels = "aeiou"
	// weakLetters are the consonants that transliterations often add or drop.
	weakLetters = "hwj"
)

// sounds writes alike what English, French, German and Spanish spell differently when
// they transliterate. The capitals C, S, K, G and Z stand for ch, sh, kh, gh and ts.
var sounds = strings.NewReplacer(
	"shch", "S", "tsch", "C", "dsch", "j", "tch", "C", "sch", "S", "dzh", "j",
	"ch", "C", "sh", "S", "kh", "K", "gh", "G", "zh", "j", "dj", "j",
	"ts", "Z", "tz", "Z", "cz", "Z", "ph", "f", "th", "t", "dh", "d",
	"ck", "k", "ce", "se", "ci", "si", "cy", "si", "c", "k", "que", "ke", "qui", "ki", "q", "k", "x", "ks",
	"ou", "u", "oo", "u", "ee", "i", "y", "i",
)

// closeLetters are the pairs of sounds that transliterations exchange.
const closeLetters = "vw uw ow uv fv bv bp dt gk Gg Gk Kk Kh KC gh gj ij jK jC jz CS Ck Ch Ss sz Zs Zz Zt Zk dz mn"

// These tables say by how much less than 1 it costs to replace one byte of a sound by
// another, and to add or drop one.
var (
	replaceDiscount [256][256]float32
	addDiscount     [256]float32
)

func init() {
	for _, a := range vowels {
		addDiscount[a] = 1 - addedVowelCost
		for _, b := range vowels {
			replaceDiscount[a][b] = 1 - changedVowelCost
		}
	}
	for _, a := range weakLetters {
		addDiscount[a] = 1 - addedWeakCost
	}
	for pair := range strings.FieldsSeq(closeLetters) {
		replaceDiscount[pair[0]][pair[1]] = 1 - closeLetterCost
		replaceDiscount[pair[1]][pair[0]] = 1 - closeLetterCost
	}
}

// term is a word, or neighbouring words run together, made ready to be compared.
type term struct {
	letters, sound string
	// families has a bit for each family of consonants that is in the sound.
	families uint16
	// initial is the first of letters. Having it here saves most comparisons a read of memory.
	initial byte
}

// consonantFamilies groups consonants that are close to each other.
var consonantFamilies = []string{"bpfv", "dt", "gkGK", "szZSC", "l", "r", "m", "n"}

func newTerm(letters string) term {
	var sound []byte
	for _, b := range []byte(sounds.Replace(letters)) {
		isDigit := '0' <= b && b <= '9'
		if len(sound) == 0 || b != sound[len(sound)-1] || isDigit {
			sound = append(sound, b)
		}
	}
	t := term{letters: letters, sound: string(sound), initial: letters[0]}
	for i, family := range consonantFamilies {
		if strings.ContainsAny(t.sound, family) {
			t.families |= 1 << i
		}
	}
	return t
}

// skeleton is what the usual spellings of a word share: its sound without the vowels.
func (t term) skeleton() string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(vowels, r) {
			return -1
		}
		return r
	}, t.sound)
}

// similarity is 1 for terms with the same letters, and 0 for those that are less alike than least.
func similarity(a, b *term, least float64) float64 {
	var best float64
	if a.initial == b.initial {
		if a.letters == b.letters {
			return 1
		}
		if isShortForm(a.letters, b.letters) || isShortForm(b.letters, a.letters) {
			best = shortFormSimilarity
		}
	}
	if !mayBeAlike(a, b) {
		return best
	}
	length := float64(len(a.sound)+len(b.sound)) / 2
	limit := (1 - least) * length
	if cost := max(distance(a.sound, b.sound, limit), sameSoundCost); cost <= limit {
		best = max(best, 1-cost/length)
	}
	return best
}

func isShortForm(short, full string) bool {
	return (len(short) == 1 || len(short) >= minShortFormLetters) && strings.HasPrefix(full, short)
}

// mayBeAlike rules out most pairs of terms cheaply, by their consonants and their lengths.
func mayBeAlike(a, b *term) bool {
	const maxUnsharedFamilies = 2
	shorter, longer := min(len(a.sound), len(b.sound)), max(len(a.sound), len(b.sound))
	return bits.OnesCount16(a.families^b.families) <= maxUnsharedFamilies && 5*shorter >= 3*longer
}

// distance is the least cost of the edits that turn one sound into the other. Once that
// is sure to be over limit, it gives up and returns a cost that is over limit too.
func distance(a, b string, limit float64) float64 {
	var onStack [96]float32
	rows, width := onStack[:], len(b)+1
	if 3*width > len(rows) {
		rows = make([]float32, 3*width)
	}
	twoAbove, above, row := rows[:width], rows[width:2*width], rows[2*width:3*width]
	for j := range len(b) {
		row[j+1] = row[j] + (1 - addDiscount[b[j]])
	}
	for i := range len(a) {
		twoAbove, above, row = above, row, twoAbove
		dropCost, discounts := 1-addDiscount[a[i]], &replaceDiscount[a[i]]
		row[0] = above[0] + dropCost
		leastInRow := row[0]
		for j := range len(b) {
			cost := above[j]
			if a[i] != b[j] {
				cost += 1 - discounts[b[j]]
			}
			cost = lesser(lesser(cost, above[j+1]+dropCost), row[j]+(1-addDiscount[b[j]]))
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = lesser(cost, twoAbove[j-1]+swappedLettersCost)
			}
			row[j+1], leastInRow = cost, lesser(leastInRow, cost)
		}
		// A swap skips this row, and may cost less than the edit that it is counted as here.
		if float64(leastInRow) > limit+1-swappedLettersCost {
			return float64(leastInRow)
		}
	}
	return float64(row[len(b)])
}

// lesser is min for costs. These are never negative, so their bits are in the same order,
// and comparing those is much quicker than the built-in min, which must allow for NaN.
func lesser(a, b float32) float32 {
	return math.Float32frombits(min(math.Float32bits(a), math.Float32bits(b)))
}
