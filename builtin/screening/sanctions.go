package screening

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/builtin/screening/internal/names"
	"github.com/pawl/pawl/builtin/screening/internal/sdn"
)

const earliestBirthYear = 1900

type sanctionsArgs struct {
	Name        string `json:"name"`
	DateOfBirth string `json:"date_of_birth,omitempty" jsonschema:"as YYYY-MM-DD"`
	Nationality string `json:"nationality,omitempty" jsonschema:"a country's ISO 3166 code"`
	List        string `json:"list" jsonschema:"a file in the columns of SDN.CSV"`
	Aliases     string `json:"aliases" jsonschema:"a file in the columns of ALT.CSV"`
}

type sanctionsResult struct {
	// Score is the highest in the list, and SameBirthScore the highest among the entries
	// that have the customer's date of birth.
	Score          int `json:"score"`
	SameBirthScore int `json:"same_birth_score"`
	Entries        int `json:"entries"`
	// CutShort counts the entries whose remarks could not be read to the end.
	CutShort int `json:"cut_short"`
	// Found counts the near entries, even those that are not shown.
	Found   int     `json:"found"`
	Nearest []match `json:"nearest"`
}

// match leaves out an entry's remarks, which hold identity numbers.
type match struct {
	Entry       int64         `json:"entry"`
	Name        string        `json:"name"`
	Matched     string        `json:"matched"`
	Type        string        `json:"type"`
	Program     string        `json:"program"`
	Score       int           `json:"score"`
	DateOfBirth sdn.Agreement `json:"date_of_birth"`
	Nationality sdn.Agreement `json:"nationality"`
}

func (c *listCache) screen(_ context.Context, call pawl.Call, args sanctionsArgs) (sanctionsResult, error) {
	query, err := names.ParseQuery(args.Name)
	if err != nil {
		return sanctionsResult{}, err
	}
	compareBirth, err := birthComparer(args.DateOfBirth)
	if err != nil {
		return sanctionsResult{}, err
	}
	list, err := c.load(listFiles{call.Dir, args.List, args.Aliases, findComments(call.Dir, args.List)})
	if err != nil {
		return sanctionsResult{}, err
	}
	result := sanctionsResult{Entries: len(list.Entries), CutShort: list.CutShort, Nearest: []match{}}
	for _, found := range list.Index.Search(query) {
		entry := &list.Entries[found.Party]
		result.Score = max(result.Score, found.Score)
		birth := compareBirth(entry)
		isBestOfSameBirth := birth == sdn.Same && found.Score > result.SameBirthScore
		if isBestOfSameBirth {
			result.SameBirthScore = found.Score
		}
		if found.Score < minShownScore {
			continue
		}
		result.Found++
		// No number of namesakes may crowd out the entry that has the date of birth too.
		if len(result.Nearest) < maxShown || isBestOfSameBirth {
			result.Nearest = append(result.Nearest[:min(len(result.Nearest), maxShown-1)], match{
				Entry: entry.Number, Name: entry.Names[0].Spelling, Matched: found.Spelling,
				Type: entry.Type, Program: entry.Program, Score: found.Score,
				DateOfBirth: birth, Nationality: entry.CompareNationality(args.Nationality),
			})
		}
	}
	return result, nil
}

// birthComparer gives a function that compares a customer's date of birth, which may be
// empty, with an entry's.
func birthComparer(date string) (func(*sdn.Entry) sdn.Agreement, error) {
	if date == "" {
		return func(*sdn.Entry) sdn.Agreement { return sdn.Unknown }, nil
	}
	born, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return nil, errors.New("date_of_birth is not a date; write it as YYYY-MM-DD")
	} else if born.Year() < earliestBirthYear || born.After(time.Now().AddDate(0, 0, 1)) {
		// A slip in the year would turn a listed person into a namesake.
		return nil, errors.New("date_of_birth is no living person's; check its year")
	}
	return func(entry *sdn.Entry) sdn.Agreement { return entry.CompareBirth(born) }, nil
}

// findComments gives the name of the file that continues a list's remarks, or "" if there is
// none. For sdn.csv that is sdn_comments.csv in the same folder, in capitals or not.
func findComments(dir, list string) string {
	folder, base := path.Split(filepath.ToSlash(list))
	want := strings.TrimSuffix(base, path.Ext(base)) + "_comments.csv"
	// If the folder can't be listed, the result's CutShort still shows what is missing.
	files, _ := fs.ReadDir(os.DirFS(dir), path.Clean(folder))
	for _, file := range files {
		if strings.EqualFold(file.Name(), want) {
			return folder + file.Name()
		}
	}
	return ""
}
