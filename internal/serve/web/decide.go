package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

func deciding(kind core.InputKind) func(*visit) error {
	return func(v *visit) error {
		in, err := readDecision(kind, v.r.PostForm)
		if err != nil {
			return err
		} else if _, err := v.service.Decide(v.r.Context(), v.who, v.runID(), in); err != nil {
			return err
		}
		v.setCookie(flashCookie, url.Values{"kind": {string(kind)}, "run": {string(v.runID())}}.Encode(), time.Minute)
		if next := local(v.r.PostForm.Get("next")); next != "/" {
			return v.redirect(next)
		}
		return v.redirect(runPath(string(v.runID())))
	}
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
		in.Outcome = machine.Outcome(field("outcome"))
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
		return nil, refuse(http.StatusUnprocessableEntity, "the %s is not JSON: %v", name, err)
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
