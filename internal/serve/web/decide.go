package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// formHeader marks a form that the script sends. It is answered with a [formAnswer].
const formHeader = "Pawl-Form"

type formAnswer struct {
	Done    string `json:"done,omitzero"`
	Problem string `json:"problem,omitzero"`
	// Field names the one that the problem is with. Closed says that the call no longer waits.
	Field  string `json:"field,omitzero"`
	Closed bool   `json:"closed,omitzero"`
}

func (v *visit) answerForm(status int, answer formAnswer) {
	v.w.Header().Set("Content-Type", "application/json")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(value.Canonical(answer)) // A browser that has left can't be told.
}

func deciding(kind core.InputKind) func(*visit) error {
	return func(v *visit) error {
		in, err := readDecision(kind, v.r.PostForm)
		if err == nil && kind == core.InputApprove {
			in.Value, err = v.readCorrection(in.ID)
		}
		if err == nil {
			err = v.decide(&in)
		}
		if err != nil {
			return err
		} else if v.r.Header.Get(formHeader) != "" {
			v.answerForm(http.StatusOK, formAnswer{Done: done[kind] + "."})
			return nil
		}
		v.setCookie(flashCookie, url.Values{"kind": {string(kind)}, "run": {string(v.runID())}}.Encode(), time.Minute)
		if next := local(v.r.PostForm.Get("next")); next != "/" {
			return v.redirect(next)
		}
		return v.redirect(runPath(string(v.runID())))
	}
}

// decide says with which field of the form a refusal belongs.
func (v *visit) decide(in *core.Input) error {
	_, err := v.service.Decide(v.r.Context(), v.who, v.runID(), *in)
	if err == nil {
		return nil
	}
	status, detail := v.explain(err)
	refused := &refusal{status: status, detail: detail}
	switch {
	case status == http.StatusUnprocessableEntity && in.Kind == core.InputSignal:
		refused.field = "payload"
	case status == http.StatusUnprocessableEntity && in.Kind == core.InputResolve:
		refused.field = "result"
	case status == http.StatusConflict && in.Kind != core.InputSignal:
		return v.explainLate(in, refused)
	}
	return refused
}

// argField begins the name of the field in which an argument is corrected.
const argField = "arg."

// fieldText gives a value as its field has it: a plain line of text as it is, and any other as JSON.
func fieldText(v any) string {
	if v == nil {
		return ""
	} else if s, isText := v.(string); isText && isPlainLine(s) {
		return s
	}
	return string(value.Canonical(v))
}

func isPlainLine(s string) bool { return !strings.ContainsFunc(s, unicode.IsControl) }

// readCorrection gives a request's whole arguments if the form changes any, and otherwise nil.
func (v *visit) readCorrection(request string) (any, error) {
	if !v.r.PostForm.Has("correctable") {
		return nil, nil
	}
	run, err := v.service.Load(v.r.Context(), v.who, v.runID(), nil)
	if err != nil {
		return nil, err
	}
	var corrected map[string]any
	for _, w := range run.View().Waiting {
		for _, name := range w.Amend {
			typed := v.r.PostForm.Get(argField + name)
			if w.ID != request || !v.r.PostForm.Has(argField+name) || typed == fieldText(w.Args[name]) {
				continue
			} else if corrected == nil {
				corrected = maps.Clone(w.Args)
			}
			if was, isText := w.Args[name].(string); isText && isPlainLine(was) {
				corrected[name] = strings.ToValidUTF8(typed, "\uFFFD")
			} else if typed == "" {
				delete(corrected, name)
			} else if corrected[name], err = readJSON(argField+name, typed, nil); err != nil {
				return nil, err
			}
		}
	}
	if corrected == nil {
		return nil, nil
	}
	return corrected, nil
}

func readDecision(kind core.InputKind, form url.Values) (in core.Input, err error) {
	// A browser sends each line's end as CRLF, whatever was typed.
	field := func(name string) string { return strings.TrimSpace(strings.ReplaceAll(form.Get(name), "\r\n", "\n")) }
	for _, name := range []string{"id", "note", "signature", "name"} {
		if !utf8.ValidString(form.Get(name)) || utf8.RuneCountInString(field(name)) > maxNoteChars {
			return in, refuse(http.StatusUnprocessableEntity, "the field %q must be UTF-8 text of at most %d characters", name, maxNoteChars)
		}
	}
	in = core.Input{Kind: kind, Note: field("note")}
	//exhaustive:ignore The dashboard has forms for people's decisions alone.
	switch kind {
	case core.InputCancel:
		return in, nil
	case core.InputSignal:
		in.Name = field("name")
		in.Value, err = readJSON("payload", field("payload"), map[string]any{})
		return in, err
	case core.InputApprove:
		in.Signature = field("signature")
	case core.InputResolve:
		in.Outcome, in.Signature = machine.Outcome(field("outcome")), field("signature")
		if in.Outcome != machine.Succeeded && in.Outcome != machine.Failed {
			return in, refuse(http.StatusUnprocessableEntity, "say whether the call took effect, or did nothing")
		}
		in.Attempt, err = strconv.Atoi(cmp.Or(field("attempt"), "0"))
		if err != nil {
			return in, refuse(http.StatusUnprocessableEntity, "the attempt is not a number")
		}
		in.Value, err = readJSON("result", field("result"), nil)
	default:
	}
	// With no id, a page that has gone stale would decide on whatever waits now.
	in.ID = field("id")
	if in.ID == "" {
		return in, refuse(http.StatusUnprocessableEntity, "the form does not say which call is meant")
	}
	return in, err
}

func readJSON(name, text string, absent any) (any, error) {
	if text == "" {
		return absent, nil
	}
	v, err := value.Parse([]byte(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return nil, &refusal{status: http.StatusUnprocessableEntity, field: name, detail: fmt.Sprintf("the %s is not JSON: %v", strings.TrimPrefix(name, argField), err)}
	}
	return v, nil
}

// flash tells a person what they have just done.
type flash struct{ Done, Run string }

var done = map[core.InputKind]string{
	core.InputApprove: "Your approval is recorded", core.InputReject: "Your rejection is recorded", core.InputResolve: "The outcome is recorded",
	core.InputSignal: "The signal is recorded", core.InputCancel: "The cancellation is recorded",
}

func (v *visit) takeFlash() *flash {
	fields, _ := url.ParseQuery(v.cookie(flashCookie))
	words, known := done[core.InputKind(fields.Get("kind"))]
	if !known {
		return nil
	}
	v.setCookie(flashCookie, "", -time.Second)
	return &flash{words, fields.Get("run")}
}
