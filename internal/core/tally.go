package core

import (
	"slices"
	"strconv"
	"strings"
)

// tally counts people towards what some rules need.
type tally struct {
	needs []Need
	// voters are all who have been counted, and votes names those counted for each need.
	voters []Person
	votes  [][]string
}

func newTally(needs []Need) tally { return tally{needs: needs, votes: make([][]string, len(needs))} }

func (t *tally) granted() bool {
	for i, need := range t.needs {
		if len(t.votes[i]) < need.Count {
			return false
		}
	}
	return true
}

// covers reports whether people have approved on behalf of each of these rules.
func (t *tally) covers(needs []Need) bool {
	return t.granted() && !slices.ContainsFunc(needs, func(need Need) bool {
		i := slices.IndexFunc(t.needs, need.sameRule)
		return i < 0 || !t.stillMeets(i, need)
	})
}

// stillMeets reports whether the votes for a need meet it as it now stands. The run's data may
// have changed whom `by` and `not` name, and a corrected call may have needed fewer people.
func (t *tally) stillMeets(i int, now Need) bool {
	now.EscalatedTo = t.needs[i].EscalatedTo
	return len(t.votes[i]) >= now.Count && !slices.ContainsFunc(t.votes[i], func(id string) bool {
		return !slices.ContainsFunc(t.voters, func(p Person) bool { return p.ID == id && now.Admits(&p) })
	})
}

func (n Need) sameRule(other Need) bool {
	//plant:sim old-approval-meets-new-rule true 3/3
	return n.Rule == other.Rule && n.From == other.From && n.Version == other.Version
}

// helpedBy lists the needs towards which a person would count.
func (t *tally) helpedBy(p *Person) []int {
	var helped []int
	for i, need := range t.needs {
		hasVoted := slices.ContainsFunc(t.votes[i], func(id string) bool { return strings.EqualFold(id, p.ID) })
		admitted := need.Admits(p)
		//plant:sim one-person-counted-twice true 2/3
		//plant:lab forged_approval true 3/3
		if len(t.votes[i]) < need.Count && !hasVoted && admitted {
			helped = append(helped, i)
		}
	}
	return helped
}

func (t *tally) count(p Person) {
	t.voters = append(t.voters, p)
	for _, i := range t.helpedBy(&p) {
		t.votes[i] = append(t.votes[i], p.ID)
	}
}

// recountWithout takes back the votes of the people that match.
func (t *tally) recountWithout(match func(Person) bool) {
	voters := slices.DeleteFunc(t.voters, match)
	*t = newTally(t.needs)
	for _, p := range voters {
		t.count(p)
	}
}

func (t *tally) approvers() []string {
	var all []string
	for _, id := range slices.Concat(t.votes...) {
		if !slices.Contains(all, id) {
			all = append(all, id)
		}
	}
	return all
}

// missing says in words who is still needed.
func (t *tally) missing() string {
	var parts []string
	left := func(i int) int { return t.needs[i].Count - len(t.votes[i]) }
	for i, need := range t.needs {
		// One person counts towards every rule, so a need that another includes goes unsaid.
		n, included := left(i), false
		for j, other := range t.needs {
			includes := other.Who() == need.Who() && (left(j) > n || left(j) == n && j < i) || need.Who() == "" && other.Who() != "" && left(j) >= n
			included = included || includes
		}
		if n <= 0 || included {
			continue
		}
		part := strconv.Itoa(n) + " more people"
		if n == 1 && len(t.votes[i]) > 0 {
			part = "another person"
		} else if n == 1 {
			part = "a person"
		}
		parts = append(parts, part+need.Who())
	}
	return strings.Join(parts, ", and ")
}
