package screening

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl/pawl"
)

type sanctionsArgs struct {
	Name    string `json:"name"`
	List    string `json:"list" jsonschema:"a file in the columns of SDN.CSV"`
	Aliases string `json:"aliases" jsonschema:"a file in the columns of ALT.CSV"`
}

type screened struct {
	// Score is the highest in the list, however low.
	Score   int     `json:"score"`
	Entries int     `json:"entries"`
	Nearest []match `json:"nearest"`
}

// match leaves out an entry's remarks, which hold identity numbers.
type match struct {
	Entry   int64  `json:"entry"`
	Name    string `json:"name"`
	Matched string `json:"matched"`
	Type    string `json:"type"`
	Program string `json:"program"`
	Score   int    `json:"score"`
}

func screen(ctx context.Context, call pawl.Call, args sanctionsArgs) (screened, error) {
	query, err := parseQuery(args.Name)
	if err != nil {
		return screened{}, err
	}
	entries, err := readList(call.Dir, args.List, args.Aliases)
	if err != nil {
		return screened{}, err
	}
	result := screened{Entries: len(entries), Nearest: []match{}}
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return screened{}, err
		}
		m := match{Entry: e.number, Name: e.spellings[0], Type: cmp.Or(e.kind, "entity"), Program: e.program}
		for i, n := range e.names {
			if score := query.score(n); score > m.Score {
				m.Score, m.Matched = score, e.spellings[i]
			}
		}
		if result.Score = max(result.Score, m.Score); m.Score >= nearScore {
			result.Nearest = append(result.Nearest, m)
		}
	}
	slices.SortStableFunc(result.Nearest, func(a, b match) int { return b.Score - a.Score })
	result.Nearest = result.Nearest[:min(len(result.Nearest), mostListed)]
	return result, nil
}
