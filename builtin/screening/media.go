package screening

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
)

type mediaArgs struct {
	Name string `json:"name"`
	File string `json:"file" jsonschema:"JSON Lines of date, source, headline, summary and names"`
}

type coverage struct {
	// Found counts the articles, even those past the most that are listed.
	Found    int       `json:"found"`
	Articles []article `json:"articles"`
}

type article struct {
	Date     string   `json:"date"`
	Source   string   `json:"source"`
	Headline string   `json:"headline"`
	Summary  string   `json:"summary"`
	Names    []string `json:"names"`
	Score    int      `json:"score"`
}

func searchMedia(ctx context.Context, call pawl.Call, args mediaArgs) (coverage, error) {
	query, err := parseQuery(args.Name)
	if err != nil {
		return coverage{}, err
	}
	data, err := readFile(call.Dir, args.File)
	if err != nil {
		return coverage{}, err
	} else if len(bytes.TrimSpace(data)) == 0 {
		return coverage{}, fmt.Errorf("%s has no articles; write one on each line", args.File)
	}
	found, number := []article{}, 0
	for line := range bytes.Lines(data) {
		if number++; ctx.Err() != nil {
			return coverage{}, ctx.Err()
		} else if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		a, err := scoreArticle(line, query)
		if err != nil {
			return coverage{}, fmt.Errorf("%s:%d: %w", args.File, number, err)
		} else if a.Score >= nearScore {
			found = append(found, a)
		}
	}
	slices.SortStableFunc(found, func(a, b article) int { return b.Score - a.Score })
	return coverage{Found: len(found), Articles: found[:min(len(found), mostListed)]}, nil
}

func scoreArticle(line []byte, query name) (a article, err error) {
	if err := json.Unmarshal(line, &a); err != nil {
		return a, fmt.Errorf("each line must be one article, as a JSON object: %w", err)
	} else if a.Headline == "" || len(a.Names) == 0 {
		return a, errors.New("an article needs a headline, and the names of those whom it is about")
	}
	a.Score = 0
	for _, spelling := range a.Names {
		n, err := parseName(spelling)
		if err != nil {
			return a, err
		}
		a.Score = max(a.Score, query.score(n))
	}
	return a, nil
}
