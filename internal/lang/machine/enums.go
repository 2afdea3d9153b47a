package machine

import (
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/schema"
)

// enums has the texts that schemas list for each place. A place for which some schema has
// no enum has nil.
type enums map[string][]string

// enums gathers those of the machine. All tools share the places of arguments and results, and
// one with no schema adds nothing, so a text that is not listed is a doubt and no error.
func (l *loader) enums() enums {
	all := enums{}
	all.add("input", l.m.Input)
	for name, v := range l.m.Data {
		all.add("data."+name, v.Schema)
	}
	for name, payload := range l.m.Signals {
		all.add("signals."+name+"[]", payload)
	}
	for _, t := range l.m.Tools {
		all.add("args", t.Args)
		all.add("calls[].args", t.Args)
		all.add("calls[].result", t.Result)
	}
	for _, s := range l.m.Order {
		switch saved := "data." + s.Save; {
		case s.Save == "" || l.m.Data[s.Save] != nil:
		case s.Work == Ask:
			all.add(saved, s.Question.Output)
		case s.Work == Call && s.Each == nil && len(s.Calls) == 1 && s.Calls[0].Tool != nil:
			all.add(saved, s.Calls[0].Tool.Result)
		case s.Signal != "":
			all.add(saved, l.m.Signals[s.Signal])
		}
	}
	return all
}

func (e enums) add(place string, s *schema.Schema) {
	if s != nil {
		e.walk(place, s.Source)
	}
}

func (e enums) walk(place string, n *node) {
	if n == nil {
		return
	}
	listed, seen := e[place]
	if enum := n.Get("enum"); enum == nil || seen && listed == nil {
		listed = nil
	} else {
		listed = slices.Grow(listed, len(enum.Items))
		for _, item := range enum.Items {
			if word, isText := item.Scalar.(string); isText {
				listed = append(listed, word)
			}
		}
		slices.Sort(listed)
	}
	e[place] = slices.Compact(listed)
	if properties := n.Get("properties"); properties != nil {
		for _, f := range properties.Fields {
			e.walk(place+"."+f.Key, f.Value)
		}
	}
	e.walk(place+"[]", n.Get("items"))
}

// doubts is called when every expression has been compiled.
func (l *loader) doubts() document.Problems {
	report := &document.Report{File: l.File}
	l.scope.ReportUnlistedTexts(report)
	found, _ := errors.AsType[document.Problems](report.Err())
	return found
}
