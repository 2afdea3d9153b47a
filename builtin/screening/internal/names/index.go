package names

import (
	"cmp"
	"iter"
	"slices"
)

const (
	// minorWeight is the weight of a minor word or an initial. The rarest word weighs 1.
	minorWeight = 0.2
	// A word weighs a half when halfWeightShare of all parties have it.
	halfWeightShare = 0.03
	// assumedParties are added to those of an index, so that no word counts as common
	// merely because the list is short.
	assumedParties = 500
)

// Index holds the names of many parties, for searching. It is safe for concurrent use.
type Index struct {
	parties int
	names   []indexedName
	// words has each distinct word of the names, and joined each run of neighbouring words.
	words, joined []indexedTerm
	// partiesWith counts, for each skeleton, the parties that have a word with it.
	partiesWith map[string]int
}

type indexedName struct {
	weighedName
	party int
}

// weighedName is a name with the weight of each word.
type weighedName struct {
	Name
	weights []float64
}

type indexedTerm struct {
	term
	places []place
}

// place is where a term stands: in which of an index's names, and in which of its words.
type place struct {
	name int
	span span
}

// span is the words of a name from start up to end, read as one term.
type span struct{ start, end int32 }

func (s span) size() int32 { return s.end - s.start }

// Match is a party's name that is most like the one that was searched for.
type Match struct {
	// Party is a position in the list that the index was made from.
	Party    int
	Spelling string
	Score    int
}

// NewIndex indexes parties, each of which is given as all of its names.
func NewIndex(parties [][]Name) *Index {
	index := &Index{parties: len(parties), partiesWith: map[string]int{}}
	for party, names := range parties {
		for _, name := range names {
			index.names = append(index.names, indexedName{weighedName{name, make([]float64, len(name.words))}, party})
		}
	}
	index.words, index.joined = index.collectTerms(1, 1), index.collectTerms(2, maxJoinedWords)
	index.countParties()
	for _, t := range index.words {
		rarity := index.rarity(t.term)
		for _, at := range t.places {
			index.names[at.name].setWeight(at.span.start, rarity)
		}
	}
	return index
}

// collectTerms gives the distinct terms that are made of so many words.
func (index *Index) collectTerms(minWords, maxWords int) []indexedTerm {
	var terms []indexedTerm
	positions := map[string]int{}
	for i, name := range index.names {
		for s, letters := range name.spans(minWords, maxWords) {
			position, known := positions[letters]
			if !known {
				position = len(terms)
				positions[letters] = position
				terms = append(terms, indexedTerm{term: newTerm(letters)})
			}
			terms[position].places = append(terms[position].places, place{i, s})
		}
	}
	return terms
}

// countParties fills partiesWith. A party counts once, however many aliases repeat a word.
func (index *Index) countParties() {
	parties := map[string][]int{}
	for _, t := range index.words {
		skeleton := t.skeleton()
		for _, at := range t.places {
			parties[skeleton] = append(parties[skeleton], index.names[at.name].party)
		}
	}
	for skeleton, having := range parties {
		slices.Sort(having)
		index.partiesWith[skeleton] = len(slices.Compact(having))
	}
}

// rarity is 1 for a word that no party has, and falls towards 0 as more have it.
func (index *Index) rarity(t term) float64 {
	share := float64(index.partiesWith[t.skeleton()]) / float64(index.parties+assumedParties)
	return 1 / (1 + share/halfWeightShare)
}

func (n *weighedName) setWeight(word int32, rarity float64) {
	if n.words[word].isFull() {
		n.weights[word] = rarity
	} else {
		n.weights[word] = minorWeight
	}
}

// Search gives a match for each party that has any word like one of the query's. The
// best comes first, and those with equal scores are in the order of the list.
func (index *Index) Search(name Name) []Match {
	query := weighedName{name, make([]float64, len(name.words))}
	candidates := make([][]pair, len(index.names))
	// Each term is compared once, however many names have it.
	findPairs := func(s span, asked term, terms []indexedTerm, least float64) {
		for i := range terms {
			if value := similarity(&asked, &terms[i].term, least); value > 0 {
				for _, at := range terms[i].places {
					candidates[at.name] = append(candidates[at.name], pair{query: s, listed: at.span, similarity: value})
				}
			}
		}
	}
	for s, letters := range name.spans(1, 1) {
		asked := newTerm(letters)
		query.setWeight(s.start, index.rarity(asked))
		findPairs(s, asked, index.words, minSimilarity)
		findPairs(s, asked, index.joined, minJoinedSimilarity)
	}
	for s, letters := range name.spans(2, maxJoinedWords) {
		findPairs(s, newTerm(letters), index.words, minJoinedSimilarity)
	}

	var matches []Match
	for i, pairs := range candidates {
		if len(pairs) == 0 {
			continue
		}
		listed := &index.names[i]
		match := Match{listed.party, listed.Spelling, score(&query, &listed.weighedName, pairs)}
		if last := len(matches) - 1; last < 0 || matches[last].Party != match.Party {
			matches = append(matches, match)
		} else if match.Score > matches[last].Score {
			matches[last] = match
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(b.Score-a.Score, a.Party-b.Party) })
	return matches
}

// spans yields each run of so many neighbouring words, with its letters.
func (n Name) spans(minWords, maxWords int) iter.Seq2[span, string] {
	return func(yield func(span, string) bool) {
		for start := range n.words {
			for end := start + minWords; end <= min(start+maxWords, len(n.words)); end++ {
				if !yield(span{int32(start), int32(end)}, joinLetters(n.words[start:end])) {
					return
				}
			}
		}
	}
}
