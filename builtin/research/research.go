// Package research gives a machine tools that answer a question from the documents
// of `pawl index`, by rule and with no model: they split the question, search,
// criticize what was found, and write an answer of verbatim quotes. A fifth checks
// any draft against a run's evidence.
//
// Only research.search reads anything. The others are functions of their arguments,
// so a run's journal holds all that its answer rests on.
package research

import (
	"context"
	"fmt"
	"math"

	"github.com/pawl/pawl"
)

const (
	maxQueryChars = 10_000
	// maxRetrieved is how many documents a search, and an answer, lists.
	maxRetrieved = 10
)

// Index says where the documents are.
type Index struct {
	// Path is the file that `pawl index` writes.
	Path string
	// Required makes a search fail if nothing is indexed there. Otherwise it falls
	// back on the folder that it is given as sample.
	Required bool
}

// Funcs returns the tools research.decompose, research.search, research.critique,
// research.synthesize and research.reflect. Each search calls locate.
func Funcs(locate func() Index) []pawl.Func {
	searcher := pawl.NewFunc("research.search", pawl.Read, func(ctx context.Context, call pawl.Call, args searchArgs) (map[string]finding, error) {
		return search(ctx, locate(), call.Dir, args)
	})
	searcher.Description = "Search the indexed documents. It gives the best documents, and the parts of them that best fit the query."
	reflector := pawl.NewFunc("research.reflect", pawl.Read, reflect)
	reflector.Description = "Check a draft against the evidence: that each quote is verbatim, and that each sentence and number is supported."
	reflector.Bind = []string{"evidence"}
	return []pawl.Func{
		pure("research.decompose", decompose, "Split a question into tasks to search for, and say what is ambiguous in it."),
		searcher,
		pure("research.critique", critique, "Find contradictions, gaps and weak sources in what was found."),
		pure("research.synthesize", synthesize, "Write an answer of quotes from what was found."),
		reflector,
	}
}

func pure[Args, Result any](name string, run func(pawl.Call, Args) (Result, error), description string) pawl.Func {
	f := pawl.NewFunc(name, pawl.Read, func(_ context.Context, call pawl.Call, args Args) (Result, error) { return run(call, args) })
	f.Description = description
	return f
}

func checkLength(what, s string, limit int) error {
	if len(s) > limit && len([]rune(s)) > limit {
		return pawl.Refuse(fmt.Errorf("%s is longer than the limit of %d characters; shorten it", what, limit))
	}
	return nil
}

// docID is the same for an id, whichever Go type holds it.
func docID(doc any) string { return fmt.Sprint(doc) }

func round(x float64) float64 { return math.Round(x*100) / 100 }
