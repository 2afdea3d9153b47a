package names

import (
	"cmp"
	"math"
	"slices"
)

// These are the costs of the ways in which two names can differ.
const (
	// Two spellings of a word cost respellingCost, and respellingWeightCost for each unit of
	// the word's weight, both multiplied by how unlike they are.
	respellingCost       = 0.2
	respellingWeightCost = 0.475

	missingSurnameCost   = 0.2
	missingGivenNameCost = 0.3
	// conflictCost is added for each place in which both names have a word of their own.
	conflictCost = 0.1

	// These are multiplied by the weight of a word that only one name has.
	missingPlainWordCost   = 0.25
	missingFurtherNameCost = 0.1
	addedWordCost          = 0.12
)

const (
	// sharedExponent makes each further shared word excuse more than the one before.
	sharedExponent = 1.35
	// maxCappedPoints is the most that added words and missing further names take off a
	// score together. So added words can't hide a listed name, and a given name with its
	// surname is found however many other names the list has for that person.
	maxCappedPoints = 10
)

// pair is a span of the query and a span of a listed name that are alike.
type pair struct {
	query, listed span
	similarity    float64
	// major says that the pair is more than minor words or initials.
	major bool
}

func (p pair) words() int32 { return p.query.size() + p.listed.size() }

// comparison adds up what two names share and how they differ.
type comparison struct {
	query, listed             *weighedName
	queryPaired, listedPaired [maxNameChars]bool
	majorPairs                int
	// cappedCost is the part of the cost to which maxCappedPoints applies.
	shared, cost, cappedCost float64
}

// score is the percentage that the shared words make up, beside the cost of the differences.
// candidates are all the pairs that could be made, and score reorders them.
func score(query, listed *weighedName, candidates []pair) int {
	c := comparison{query: query, listed: listed}
	c.pairWords(candidates)
	if c.shared == 0 {
		return 0
	}
	c.chargeUnpairedWords()
	shared := math.Pow(c.shared, sharedExponent)
	percent := func(cost float64) int { return int(100 * (shared / (shared + cost))) }
	return max(percent(c.cost+c.cappedCost), percent(c.cost)-maxCappedPoints)
}

// pairWords takes the best candidates first, and uses each word once.
func (c *comparison) pairWords(candidates []pair) {
	for i := range candidates {
		p := &candidates[i]
		fullInQuery, fullInListed := c.query.hasFullWord(p.query), c.listed.hasFullWord(p.listed)
		p.major = fullInQuery && fullInListed || p.similarity == 1 && (fullInQuery || fullInListed)
	}
	slices.SortStableFunc(candidates, comparePairs)
	for _, p := range candidates {
		inQuery, inListed := c.queryPaired[p.query.start:p.query.end], c.listedPaired[p.listed.start:p.listed.end]
		if slices.Contains(inQuery, true) || slices.Contains(inListed, true) {
			continue
		}
		markAll(inQuery)
		markAll(inListed)
		queryWeight, listedWeight := c.query.weightOf(p.query), c.listed.weightOf(p.listed)
		c.shared += min(queryWeight, listedWeight) * p.similarity
		c.cost += (respellingCost + respellingWeightCost*max(queryWeight, listedWeight)) * (1 - p.similarity)
		if p.major {
			c.majorPairs++
		}
	}
}

// comparePairs puts first the pair that should be taken first. Minor words come last,
// since the "al" of Abd al-Nur must stay free to be read as part of Abdulnur.
func comparePairs(a, b pair) int {
	switch {
	case a.major == b.major:
		return cmp.Or(cmp.Compare(b.similarity, a.similarity), cmp.Compare(a.words(), b.words()))
	case a.major:
		return -1
	}
	return 1
}

func (c *comparison) chargeUnpairedWords() {
	var addedWords, missingWords int
	var unpairedWeight float64
	for i, weight := range c.query.weights {
		if c.queryPaired[i] {
			continue
		}
		c.cappedCost += weight * addedWordCost
		// A person with one name may write it in both fields of a form.
		if c.query.words[i].isMajor() && !c.query.isOneWordTwice() {
			addedWords++
			unpairedWeight += weight
		}
	}
	for i, weight := range c.listed.weights {
		if c.listedPaired[i] {
			continue
		}
		switch c.listed.words[i].role {
		case firstSurname:
			c.cost += missingSurnameCost
		case firstGivenName:
			c.cost += missingGivenNameCost
		case plainWord:
			c.cost += weight * missingPlainWordCost
		case furtherName, minorWord:
			c.cappedCost += weight * missingFurtherNameCost
		}
		if c.listed.words[i].isMajor() {
			missingWords++
			unpairedWeight += weight
		}
	}
	c.cost += float64(min(addedWords, missingWords)) * conflictCost
	// One shared word is too little to go on, so beside it every other word counts in full.
	if c.majorPairs < 2 {
		c.cost += unpairedWeight
	}
}

func markAll(paired []bool) {
	for i := range paired {
		paired[i] = true
	}
}

func (n *weighedName) weightOf(s span) float64 {
	var sum float64
	for _, weight := range n.weights[s.start:s.end] {
		sum += weight
	}
	return sum
}

func (n *weighedName) isOneWordTwice() bool {
	return len(n.words) == 2 && n.words[0].letters == n.words[1].letters
}

func (n *weighedName) hasFullWord(s span) bool {
	return slices.ContainsFunc(n.words[s.start:s.end], word.isFull)
}
