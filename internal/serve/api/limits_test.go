package api_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLargestBody(t *testing.T) {
	w := serve(t, 0)
	app := w.token("app", "starter")
	const start = `{"machine": "idle", "id": "r"}`
	largest := strings.Repeat(" ", 4<<20-len(start)) + start
	w.has(w.expect(413, app, "POST /runs", " "+largest), "too large")
	w.expect(404, app, "GET /runs/r", "")
	w.expect(201, app, "POST /runs", largest)
}

func TestTheLargestPage(t *testing.T) {
	w := serve(t, 0)
	root := w.token("root", "admin")
	for range 501 {
		w.Begin("idle", `{}`)
	}
	count := func(query string) (int, any) {
		page := w.object(w.expect(200, root, "GET /runs"+query, ""))
		return len(page["runs"].([]any)), page["next"]
	}
	usual, _ := count("")
	most, next := count("?limit=500")
	if rest, _ := count(fmt.Sprint("?limit=500&cursor=", next)); usual != 50 || most != 500 || rest != 1 {
		t.Errorf("a page has %d runs, and the largest %d, which leaves %d", usual, most, rest)
	}
}

func TestTheLongestWait(t *testing.T) {
	a := listen(t)
	a.expect(422, a.app, "GET /runs/r/tools?wait=31", "")
	a.expect(200, a.app, "GET /runs/r/tools?wait=30", "")
	a.post(422, "propose", `{"key": "a", "tool": "pay", "wait": 31}`, "30")
	a.post(200, "propose", `{"key": "a", "tool": "look", "wait": 30}`, `"stage":"perform"`)
}

func TestABurstIsTwiceTheRate(t *testing.T) {
	w := serve(t, 3)
	app := w.token("app", "starter")
	for range 6 {
		w.expect(200, app, "GET /machines", "")
	}
}
