package screening

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/builtin/screening/internal/names"
)

type mediaArgs struct {
	Name string `json:"name"`
	File string `json:"file" jsonschema:"JSON Lines of date, source, headline, summary and names"`
}

type mediaResult struct {
	// Found counts the articles, even those that are not shown.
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

func searchMedia(ctx context.Context, call pawl.Call, args mediaArgs) (mediaResult, error) {
	query, err := names.ParseQuery(args.Name)
	if err != nil {
		return mediaResult{}, err
	}
	articles, people, err := readArticles(ctx, call.Dir, args.File)
	if err != nil {
		return mediaResult{}, err
	}
	scores := map[string]int{}
	for _, match := range names.NewIndex(people).Search(query) {
		scores[match.Spelling] = match.Score
	}
	found := []article{}
	for _, a := range articles {
		a.Score = 0
		for _, spelling := range a.Names {
			a.Score = max(a.Score, scores[spelling])
		}
		if a.Score >= minShownScore {
			found = append(found, a)
		}
	}
	slices.SortStableFunc(found, func(a, b article) int { return b.Score - a.Score })
	return mediaResult{Found: len(found), Articles: found[:min(len(found), maxShown)]}, nil
}

// readArticles gives a file's articles, and the people whom they name. Each is there once,
// so that a name does not count as common for being often in the news.
func readArticles(ctx context.Context, dir, file string) (articles []article, people [][]names.Name, err error) {
	data, err := readFile(dir, file)
	if err != nil {
		return nil, nil, err
	}
	seen, number := map[string]bool{}, 0
	for line := range bytes.Lines(data) {
		number++
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		a, named, err := parseArticle(line)
		if err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
		articles = append(articles, a)
		for _, name := range named {
			if !seen[name.Spelling] {
				seen[name.Spelling] = true
				people = append(people, []names.Name{name})
			}
		}
	}
	if len(articles) == 0 {
		return nil, nil, fmt.Errorf("%s has no articles; write one on each line", file)
	}
	return articles, people, nil
}

func parseArticle(line []byte) (a article, named []names.Name, err error) {
	if err := json.Unmarshal(line, &a); err != nil {
		return a, nil, fmt.Errorf("each line must be one article, as a JSON object: %w", err)
	}
	if a.Headline == "" || len(a.Names) == 0 {
		return a, nil, errors.New("an article needs a headline, and the names of those whom it is about")
	}
	for _, spelling := range a.Names {
		name, err := names.Parse(spelling)
		if err != nil {
			return a, nil, err
		}
		named = append(named, name)
	}
	return a, named, nil
}
