package index

import "strings"

// The weights of a score.
const (
	// saturation and lengthBias are BM25's k1 and b.
	saturation = 1.2
	lengthBias = 0.6
	// titleWeight is how many words of the text one of the title is worth.
	titleWeight = 2.0
	// pairWeight is for two words that follow each other, as they do in the query.
	pairWeight = 0.2
	// sentenceWeight is for the words that meet in the best sentence.
	sentenceWeight = 0.3
	// kinWeight is for a word that only starts like the query's, by kinBytes. It makes
	// up for what the stemmer misses, in English and in other languages.
	kinWeight     = 0.5
	kinBytes      = 5
	contextWeight = 0.5
)

// ranker scores passages for one query: by BM25, and by how close its terms lie.
type ranker struct {
	// place and kin give a term's place in the query.
	place, kin map[string]int
	weights    []float64
	meanLength float64
}

func newRanker(terms []Term, meanLength float64) *ranker {
	r := &ranker{place: map[string]int{}, kin: map[string]int{}, meanLength: meanLength}
	for i, t := range terms {
		if t.Context || t.Vague {
			t.Weight *= contextWeight
		}
		if len(t.Term) >= kinBytes {
			r.kin[t.Term[:kinBytes]] = i
		}
		r.place[t.Term], r.weights = i, append(r.weights, t.Weight)
	}
	return r
}

// score takes terms as they are stored.
func (r *ranker) score(title, body string) float64 {
	var counts, pairs [maxTerms]float64
	var length, bestSentence float64
	read := func(sentence string, worth float64) {
		var met [maxTerms]bool
		previous, together := -1, 0.0
		for term := range strings.FieldsSeq(sentence) {
			length++
			i, wanted := r.place[term]
			if !wanted {
				if i, akin := r.kin[term[:min(len(term), kinBytes)]]; akin {
					counts[i] += worth * kinWeight
				}
				previous = -1
				continue
			}
			if counts[i] += worth; previous >= 0 && previous == i-1 {
				pairs[i] += worth
			}
			if previous = i; !met[i] {
				met[i], together = true, together+r.weights[i]
			}
		}
		bestSentence = max(bestSentence, together)
	}
	read(title, titleWeight)
	length = 0
	for sentence := range strings.Lines(body) {
		read(sentence, 1)
	}
	damping := saturation * (1 - lengthBias + lengthBias*length/r.meanLength)
	saturate := func(n float64) float64 { return n * (saturation + 1) / (n + damping) }
	score := sentenceWeight * bestSentence
	for i, weight := range r.weights {
		if score += weight * saturate(counts[i]); pairs[i] > 0 {
			score += pairWeight * min(weight, r.weights[i-1]) * saturate(pairs[i])
		}
	}
	return score
}
