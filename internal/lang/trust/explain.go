package trust

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

const (
	maxFindings   = 20
	maxValueChars = 200
	// contextChars is how much of a passage is quoted on each side of a value.
	contextChars = 100
)

// Finding says where a guarded value first appeared. It is for people alone: its Value and
// Passage may be an attacker's text, and may be what an agent must not see.
type Finding struct {
	// Argument is the entry of `trusted`. It and Value are empty if the finding is about what tainted the run.
	Argument string `json:"argument,omitzero"`
	Value    string `json:"value,omitzero"`
	Trusted  bool   `json:"trusted"`
	// Source is empty if the value appeared nowhere.
	Source  string `json:"source,omitzero"`
	Passage string `json:"passage,omitzero"`
}

// Says gives the finding as a sentence that follows its value, without the passage.
func (f Finding) Says() string {
	switch {
	case f.Argument == "":
		return "the run was tainted by " + f.Source
	case f.Trusted:
		return "is trusted: it came from " + f.Source
	case f.Source == "":
		return "is not trusted: it appeared nowhere before this call"
	}
	return "is not trusted: it first appeared in " + f.Source
}

// String gives all of the finding on one line.
func (f Finding) String() string {
	line := f.Says()
	if f.Argument != "" {
		line = fmt.Sprintf("%s %q %s", f.Argument, f.Value, line)
	}
	if f.Passage != "" {
		line += fmt.Sprintf(": %q", f.Passage)
	}
	return line
}

// Explain gives a finding for each guarded value, the untrusted ones first. Unlike a decision,
// it reads the whole log.
func (l *Labels) Explain(q *Question) []Finding {
	var untrusted, trusted []Finding
	for _, v := range q.values() {
		f := Finding{Argument: v.guard.String(), Value: text.Clip(v.text, maxValueChars)}
		if p := l.find(v.sought, q.From, never); p != nil && len(trusted) < maxFindings {
			f.Trusted, f.Source, f.Passage = true, l.log[p.arrival].describe(), quote(p.text, loosely(v.text))
			trusted = append(trusted, f)
		} else if p == nil && len(untrusted) < maxFindings {
			f.Source, f.Passage = l.firstAppearance(v.text, q.Chosen)
			untrusted = append(untrusted, f)
		}
	}
	all := slices.Concat(untrusted, trusted)
	return all[:min(len(all), maxFindings)]
}

// ExplainTaint says what had tainted the run when its log had a length.
func (l *Labels) ExplainTaint(length int) Finding {
	if l.cause < length {
		return Finding{Source: l.log[l.cause].describe()}
	}
	return Finding{Source: "a call whose result the agent had yet to report"}
}

func (l *Labels) firstAppearance(value string, length int) (source, passage string) {
	pattern := loosely(value)
	for _, a := range l.log[:length] {
		searched := a.Value
		if a.Kind == Started {
			searched = a.Args
		}
		for _, s := range texts(searched, nil) {
			if passage = quote(s, pattern); passage != "" {
				return a.describe(), passage
			}
		}
	}
	return "", ""
}

// loosely matches the start of a value in any case and spacing, and with no scheme. It is nil
// if that leaves nothing to look for.
func loosely(value string) *regexp.Regexp {
	if match := link().FindStringSubmatch(value); match != nil {
		value = strings.TrimSuffix(value[len(match[1]):], "/")
	}
	var characters []string
	for _, r := range strings.Join(strings.Fields(value), "") {
		if len(characters) < maxValueChars {
			characters = append(characters, regexp.QuoteMeta(string(r)))
		}
	}
	if len(characters) == 0 {
		return nil
	}
	pattern := strings.Join(characters, `\s*`)
	if len(characters) < pieceBytes { // So little would be found inside other words.
		pattern = `(^|\\n|[^\pL\pN])` + pattern + `($|[^\pL\pN])`
	}
	return regexp.MustCompile("(?i)" + pattern)
}

// quote gives the first match in a text with what surrounds it, on one line, or "" if there is none.
func quote(s string, pattern *regexp.Regexp) string {
	if pattern == nil {
		return ""
	}
	at := pattern.FindStringIndex(s)
	if at == nil {
		return ""
	}
	before := []rune(s[max(at[0]-4*contextChars-4, 0):at[0]])
	if len(before) > contextChars {
		before = append([]rune("…"), before[len(before)-contextChars:]...)
	}
	passage := string(before) + text.Clip(s[at[0]:at[1]], 2*maxValueChars) + text.Clip(s[at[1]:], contextChars)
	return strings.Join(strings.Fields(passage), " ")
}

func (a *Arrival) describe() string {
	call := a.Name
	if i := strings.LastIndex(a.Call, "-"); i >= 0 {
		call += " #" + a.Call[i+1:]
	}
	switch a.Kind {
	case Input:
		return "the run's input"
	case Signal:
		return "the signal " + a.Name
	case Started:
		return "the run's own call of " + call
	case Result:
		return "the result of " + call
	case Failure:
		return "the error of " + call
	case Typed:
		return "an amendment by " + cmp.Or(a.Name, "an approver")
	case Unseen:
	}
	return a.Name
}
