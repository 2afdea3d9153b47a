// Package screening checks a name against a sanctions list and a file of news
// articles, and has a toy bank for the kyc example.
//
// The tools take no threshold. They report scores, and a machine's rules say what
// counts as a hit, so that a result can be shown to a model and give none away.
package screening

import (
	"time"

	"github.com/pawl/pawl"
)

const (
	// minShownScore is the least score at which an entry or an article is in a result.
	minShownScore = 75
	maxShown      = 10
)

// Funcs returns the tools screening.sanctions, screening.media,
// screening.open_account and screening.find_account. The first keeps each list in
// memory for as long as its files are unchanged.
func Funcs() []pawl.Func {
	lists := &listCache{now: time.Now}
	return []pawl.Func{
		pawl.NewFunc("screening.sanctions", pawl.Read, lists.screen),
		pawl.NewFunc("screening.media", pawl.Read, searchMedia),
		pawl.NewFunc("screening.open_account", pawl.Write, openAccount),
		pawl.NewFunc("screening.find_account", pawl.Read, findAccount),
	}
}
