package web

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestArgumentsAreShownWhole(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("0123456789", 5000) + "END"
	f.judged(`{"output": {"big": 123456789012345678901234567890, "odd": 9007199254740993, "rate": 0.1234567890123456789012345678, "to": "ab\u202ecd\u200b\u200b\u00a0\udb40\udc41", "long": "` + long + `"}}`)
	huge := f.judged(`{"output": {"huge": "` + strings.Repeat("x", mostInboxBytes) + `TAIL"}}`)
	session := f.session("judge", token.Approver)
	inbox := f.send(session, "/inbox", nil)
	f.expect(inbox, http.StatusOK, "123456789012345678901234567890", "9007199254740993", "0.1234567890123456789012345678", "abU+202EcdU+200B×2U+00A0U+E0041", "!\u202e", long,
		"held this call: every payment needs a person", "scripted model", "does not drive this run", "too large for the inbox", "!xxxx")
	if n := strings.Count(inbox.html, "/approve"); n != 1 {
		t.Errorf("%d calls can be approved, and one is shown", n)
	}
	f.expect(f.send(session, runPath(string(huge.ID())), nil), http.StatusOK, "xTAIL", "Approve")
}

func TestValues(t *testing.T) {
	const diff = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n same\n--- gone\n+++ <new>\n"
	for _, c := range []struct {
		v    any
		want string
	}{
		{"1", `<bdi class="string" dir="ltr">1</bdi>`},
		{int64(1), `<span class="literal">1</span>`},
		{map[string]any{"a ": nil}, `<dt><bdi class="string" dir="ltr">a </bdi></dt><dd><span class="literal">null</span>`},
		{map[string]any{"<b>": []any{}}, `&lt;b&gt;</bdi></dt><dd><span class="literal">[]</span>`},
		{"a\r\nb\u3164\ufe0f", "a<mark class=\"unseen\">U+000D</mark>\nb<mark class=\"unseen\">U+3164</mark><mark class=\"unseen\">U+FE0F</mark>"},
		{diff, "<span class=\"file\">+++ b/f\n</span><span class=\"hunk\">"},
		{diff, "<span class=\"removed\">--- gone\n</span><span class=\"added\">+++ &lt;new&gt;\n</span>"},
	} {
		if got := string(exact(c.v)); !strings.Contains(got, c.want) {
			t.Errorf("%q is shown as %s, which lacks %s", c.v, got, c.want)
		}
	}
	for size, cut := range map[int]bool{briefChars: false, briefChars + 1: true} {
		if got := string(brief(strings.Repeat("é", size))); strings.Contains(got, "evidence file") != cut || strings.Count(got, "é") != briefChars {
			t.Errorf("of %d characters, %d are shown; is it said that some are not? %t", size, strings.Count(got, "é"), !cut)
		}
	}
}

func TestAPlanIsSummarized(t *testing.T) {
	f := newFixture(t)
	f.judged(`{"output": {"creates": [{"address": "web[0]"}, {"address": "web[1]"}], "deletes": [{"address": "database"}], "updates": [], "replaces": [], "forgets": []}}`)
	f.expect(f.send(f.session("judge", token.Approver), "/inbox", nil), http.StatusOK, "1 to destroy, 2 to create", "destroydatabase")
}

func TestAPlanShowsItsTargetMovesAndReplacements(t *testing.T) {
	f := newFixture(t)
	f.judged(`{"output": {"backend": {"type": "s3", "settings": {"bucket": "states"}}, "workspace": "prod", ` +
		`"creates": [], "deletes": [], "updates": [], "forgets": [], "replaces": [{"address": "db"}], "imports": [{"address": "queue"}], ` +
		`"moves": [{"address": "db", "previous_address": "database"}]}}`)
	f.expect(f.send(f.session("judge", token.Approver), "/inbox", nil), http.StatusOK, "Backend s3 bucket=states", "Workspace prod",
		"1 to destroy, 1 to move, 1 to create, 1 to import", "destroydb and create it again", "movedb from database", "importqueue")
}

func TestWhoCannotApproveIsToldWhy(t *testing.T) {
	f := newFixture(t)
	id, request := f.waiting(50000)
	approve, form := runPath(string(id))+"/approve", url.Values{"id": {request}, "note": {"first\r\nsecond"}, "next": {"/inbox"}}
	starter, first := f.session("app", token.Approver, "finance"), f.session("first", token.Approver, "finance")
	for session, why := range map[string]string{
		f.session("reader", token.Viewer): "you do not have the role approver", starter: "you started this run",
	} {
		inbox := f.send(session, "/inbox", nil)
		f.expect(inbox, http.StatusOK, "You can't approve this: "+why)
		if strings.Contains(inbox.html, approve) {
			t.Errorf("there is a button, though %s", why)
		}
	}
	f.expect(f.send(starter, approve, form), http.StatusForbidden, "someone else must approve")
	f.expect(f.send(first, approve, form), http.StatusSeeOther)
	f.expect(f.send(first, "/inbox", nil), http.StatusOK, "first approved", "You can't approve this")
	f.expect(f.send(f.session("plain", token.Approver), "/inbox", nil), http.StatusOK, "You can't approve this: it needs", "finance")
	f.expect(f.send(first, approve, form), http.StatusSeeOther) // It is the same vote, and still one.
	f.expect(f.send(first, "/inbox", nil), http.StatusOK, "Still needs")
	f.expect(f.send(f.session("second", token.Approver, "finance"), approve, form), http.StatusSeeOther)
	f.Await(id, core.Succeeded)
	f.expect(f.send(first, runPath(string(id)), nil), http.StatusOK, "approved by second", "first\nsecond", "refused a decision by first")
	if paid := f.Ledger.Paid(id); paid != 1 {
		t.Errorf("it paid %d times", paid)
	}
}

func TestBadFormsRecordNothing(t *testing.T) {
	f := newFixture(t)
	id, request := f.waiting(500)
	session, before := f.session("root", token.Admin), f.records(id)
	for _, c := range []struct {
		verb, form, want string
		status           int
	}{
		{"approve", "note=", "which call is meant", 422},
		{"reject", "id=+", "which call is meant", 422},
		{"approve", "id=ID&note=%ff", "UTF-8", 422},
		{"approve", "id=ID&note=" + strings.Repeat("x", maxNoteChars+1), "at most 10000", 422},
		{"approve", "id=ID&pad=" + strings.Repeat("x", maxFormBytes), "1024 KiB", 413},
		{"resolve", "id=ID&outcome=perhaps", "took effect", 422},
		{"resolve", "id=ID&outcome=succeeded&result={", "not JSON", 422},
		{"signal", `name=go&payload={"a":1,"a":2}`, "not JSON", 422},
	} {
		form := must.Value(url.ParseQuery(strings.Replace(c.form, "ID", request, 1)))
		f.expect(f.send(session, runPath(string(id))+"/"+c.verb, form), c.status, c.want)
	}
	if f.records(id) != before {
		t.Error("one was recorded")
	}
}

func TestSettlingAnUnknownCall(t *testing.T) {
	f := newFixture(t)
	f.losing.Store(true)
	id := f.Begin("pay", `{"cents": 5, "memo": "`+servicetest.Untraceable+`"}`)
	call, session := f.Await(id, core.Waiting).Waiting[0].ID, f.session("judge", token.Approver)
	page := f.send(session, "/inbox", nil)
	f.expect(page, http.StatusOK, "Did pay take effect?", "It did nothing", "!Reject")
	if !strings.Contains(page.html, `name="attempt" value="1"`) {
		t.Error("the form does not name the attempt")
	}
	f.expect(f.send(session, runPath(string(id))+"/resolve", url.Values{"id": {call}, "outcome": {"failed"}, "attempt": {"2"}}), http.StatusConflict, "not attempt 2")
	form := url.Values{"id": {call}, "outcome": {"succeeded"}, "result": {`{"receipt": 9007199254740993}`}}
	f.expect(f.send(session, runPath(string(id))+"/resolve", form), http.StatusSeeOther)
	f.Await(id, core.Succeeded)
	f.expect(f.send(session, runPath(string(id)), nil), http.StatusOK, "resolved by judge", "9007199254740993")
}

func TestASignedApproval(t *testing.T) {
	f := newFixture(t)
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must.Value(ssh.NewPublicKey(private.Public())))))
	run := f.foreign(`{pawl: 1, name: signed, approvers: {treasurer: "`+public+`"}, tools: {pay: {func: ledger.pay}},
rules: {always: {tools: [pay], else: approve}}, start: pay, states: {pay: {call: pay, next: paid}, paid: {end: success}}}`, "", "")
	request, session, path := run.View().Waiting[0], f.session("judge", token.Approver), runPath(string(run.ID()))
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "echo "+request.Digest.String(), "Signature", "!can't approve")
	sign := func(digest value.Digest) url.Values {
		signature := must.Value(approver.Sign(digest, pem.EncodeToMemory(must.Value(ssh.MarshalPrivateKey(private, "")))))
		return url.Values{"id": {request.ID}, "signature": {strings.ReplaceAll(signature, "\n", "\r\n")}}
	}
	f.expect(f.send(session, path+"/approve", sign(value.Digest{})), http.StatusConflict)
	f.expect(f.send(session, path+"/approve", sign(request.Digest)), http.StatusSeeOther)
	f.expect(f.send(session, path, nil), http.StatusOK, "approved by treasurer (signed)")
}

func TestTheInboxIsPaged(t *testing.T) {
	f := newFixture(t)
	session := f.session("judge", token.Approver)
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "Nothing needs a person")
	var ids []journal.RunID
	for range inboxRuns + 1 {
		id, _ := f.waiting(500)
		ids = append(ids, id)
	}
	first := f.send(session, "/inbox", nil)
	f.expect(first, http.StatusOK, "21 runs", string(ids[0]), string(ids[1]), "!"+string(ids[inboxRuns]))
	f.expect(f.send(session, first.link("Next page"), nil), http.StatusOK, string(ids[inboxRuns]), "!"+string(ids[1]), "!Next page")
	f.expect(f.send(session, "/inbox?machine=idle", nil), http.StatusOK, "Nothing needs a person")
}
