package api_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestARunFromStartToErasure(t *testing.T) {
	w := serve(t, 0)
	w.Drive()
	app, ann, root := w.token("app", "starter", "approver"), w.token("ann", "approver"), w.token("root", "admin")
	const start = `{"machine": "pay", "id": "r1", "subject": "kim", "input": {"cents": 9007199254740993, "memo": "a\u0000<b>"}}`
	w.expect(201, app, "POST /runs", start)
	w.expect(200, app, "POST /runs", "\ufeff"+start+"\r\n", "Content-Type", "application/x-www-form-urlencoded")
	w.has(w.expect(409, app, "POST /runs", strings.Replace(start, "993", "992", 1)), "another input")
	request := w.Await("r1", core.Waiting).Waiting[0].ID
	w.has(w.expect(200, ann, "GET /approvals?machine=pay", ""), request, `{"cents":9007199254740993,"memo":"a\u0000<b>"}`, `"rule":"large"`)
	w.has(w.expect(200, ann, "GET /approvals?machine=idle", ""), `"approvals":[]`)

	w.has(w.expect(403, app, "POST /runs/r1/approve", ""), "started this run")
	w.expect(409, ann, "POST /runs/r1/approve", `{"id": "other"}`)
	w.expect(200, ann, "POST /runs/r1/approve", `{"id": "`+request+`", "note": "checked"}`)
	w.Await("r1", core.Succeeded)
	w.expect(409, ann, "POST /runs/r1/approve", "")
	w.has(w.expect(200, app, "GET /runs/r1", ""), `"result":{"cents":9007199254740993}`, `"waiting":[]`, `"cause":null`)
	w.has(w.expect(200, app, "GET /runs/r1/replay", ""), `"rederived":true`)
	file := w.expect(200, app, "GET /runs/r1/export", "")
	if v, err := evidence.Verify(t.Context(), strings.NewReader(file)); err != nil || !v.Complete || !v.Rederived || w.Ledger.Paid("r1") != 1 {
		t.Errorf("it paid %d times, and its evidence gives %+v, %v", w.Ledger.Paid("r1"), v, err)
	}
	w.has(file, `"by":{"id":"ann","roles":["approver"],"token_id":"`, `","via":"token"}`, `"note":"checked"`)

	w.has(w.expect(200, root, "POST /erase", `{"subject": "kim"}`), `"runs":["r1"]`, `"scrubbed":true`)
	w.has(w.expect(200, app, "GET /runs/r1", ""), `"by":"root"`, `"result":null`)
	w.expect(410, app, "POST /runs", start)
	w.expect(410, app, "GET /runs/r1/events", "")
}

func TestBadRequestsAreRefusedAndStoreNothing(t *testing.T) {
	w := serve(t, 0)
	root := w.token("root", "admin")
	for _, c := range []struct {
		status             int
		route, body, cause string
	}{
		{404, "POST /runs", `{"machine": "machines/pay.yaml"}`, "no such machine"},
		{404, "POST /runs", `{"machine": "pya"}`, "did you mean"},
		{422, "POST /runs", `{"machine": "pay", "input": {"cents": "1"}}`, "cents"},
		{422, "POST /runs", `{"machine": "idle", "id": "a/b"}`, "128 letters"},
		{422, "POST /runs", `{"machine": "idle", "model": "script:/etc/passwd"}`, "body.model"},
		{422, "POST /runs", `{"machine": "idle", "ID": "r"}`, `"detail":"body.ID: unexpected`},
		{422, "POST /runs/r/approve", `{"ID": "stale"}`, "body.ID"},
		{400, "POST /runs", `{"machine": "idle", "input": {"a": 1, "a": 2}}`, "duplicate"},
		{400, "POST /runs", `{"machine": "idle", "input": {"a": 1e9999}}`, "1e9999"},
		{400, "POST /runs", `{"machine": "idle", "input": {"a": "\ud800"}}`, "surrogate"},
		{400, "POST /runs", "{\"machine\": \"\xff\"}", "UTF-8"},
		{400, "POST /runs", `{"machine": "idle", "input": ` + strings.Repeat("[", 5000), "deep"},
		{400, "POST /runs", "", "required"},
		{413, "POST /runs", `{"machine": "idle", "input": {"a": "` + strings.Repeat("x", api.MaxBodyBytes) + `"}}`, "too large"},
		{404, "GET /runs/%ff%00", "", "not found"},
		{404, "GET /runs/none/events", "", "not found"},
		{404, "GET /runs/none/export", "", "not found"},
		{404, "POST /runs/none/cancel", "", "not found"},
		{422, "GET /runs?cursor=none", "", "no such run"},
		{422, "GET /runs?limit=501", "", "500"},
		{422, "GET /runs?staus=waiting", "", "staus"},
		{422, "GET /machines/pay/health?since=soon", "", "length of time"},
		{404, "GET /nothing", "", "no such route"},
		{405, "DELETE /runs", "", "GET or HEAD or POST"},
	} {
		w.has(w.expect(c.status, root, c.route, c.body), c.cause)
	}
	w.has(w.expect(200, root, "GET /runs", ""), `{"runs":[],"total":0}`)
}

func TestRatesAndQueuesHaveLimits(t *testing.T) {
	w := serve(t, 1)
	w.Pool.Backlog = 1
	eager, other := w.token("eager", "starter"), w.token("other", "starter")
	for i := 0; w.open(eager, "GET /machines", "").StatusCode != 429; i++ {
		if i == 100 {
			t.Fatal("no request was refused")
		}
	}
	w.expect(201, other, "POST /runs", `{"machine": "idle"}`)
	w.has(w.expect(429, other, "POST /runs", `{"machine": "idle"}`), "queued")
}

func TestEventsFollowARunAndResume(t *testing.T) {
	w := serve(t, 0)
	w.Drive()
	ann := w.token("ann", "approver")
	id := string(w.Begin("pay", `{"cents": 500, "memo": "x\n\nid: 99\ndata: forged"}`))
	var ids []string
	read := func(stream io.Reader, until string) (status any) {
		for lines := bufio.NewScanner(stream); status != until && lines.Scan(); {
			if seq, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
				ids = append(ids, seq)
			} else if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				status = w.object(data)["status"]
			}
		}
		return status
	}
	read(w.open(ann, "GET /runs/"+id+"/events", "").Body, "waiting")
	resumed := w.open(ann, "GET /runs/"+id+"/events", "", "Last-Event-ID", ids[len(ids)-1])
	w.expect(200, ann, "POST /runs/"+id+"/approve", "")
	if last := read(resumed.Body, "the stream closes"); last != "succeeded" || fmt.Sprint(ids) != "[0 1 2 3 4]" {
		t.Errorf("the events were %v, ending with %v", ids, last)
	}
	w.expect(204, ann, "GET /runs/"+id+"/events", "", "Last-Event-ID", "4")
}

func TestRevokingATokenEndsItsStream(t *testing.T) {
	testenv.Slow(t)
	w := serve(t, 0)
	stream := w.open(w.token("ann", "viewer"), "GET /runs/"+string(w.Begin("idle", `{}`))+"/events", "")
	must.NoError(w.t, w.Tokens.Revoke(t.Context(), "ann"))
	if _, err := io.ReadAll(stream.Body); stream.StatusCode != 200 || err == nil {
		t.Errorf("the stream (%d) ended with %v", stream.StatusCode, err)
	}
}
