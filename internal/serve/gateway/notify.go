package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/lang/machine"
)

// What servers send past these limits is dropped.
const (
	maxNoticeBytes   = 64 << 10
	noticesPerSecond = 100
	// maxQueuedNotices is also how many may come at once.
	maxQueuedNotices = 1000
)

// progressEvery is well within the time-outs that clients restart on progress.
const progressEvery = 2 * time.Second

// rawParams pass through the SDK undecoded.
type rawParams struct {
	mcp.ParamsBase
	json []byte
}

func (p *rawParams) MarshalJSON() ([]byte, error) { return p.json, nil }

// sendRaw makes a request of the client, or sends it a notification.
func (e *exchange) sendRaw(ctx context.Context, method string, params []byte) (mcp.Result, error) {
	return e.send(ctx, method, &mcp.ServerRequest[*rawParams]{Session: e.session, Params: &rawParams{json: params}})
}

// forward queues a notification from the server of t, so that a slow client holds up no server.
func (e *exchange) forward(t *machine.Tool, method, params string) {
	send := e.sender(t, method, params)
	if send == nil || len(params) > maxNoticeBytes || !e.noticeRate.Allow() {
		return
	}
	select {
	case e.notices <- send:
		e.forwarded.Store(true)
	default:
	}
}

// sender gives nil for a notification that does not pass. Its errors don't matter: a client
// that has gone ends its calls anyway.
func (e *exchange) sender(t *machine.Tool, method, params string) func() {
	switch method {
	case "notifications/progress":
		return func() { e.progress.forward(gjson.Parse(params)) }
	case "notifications/message":
		return func() { e.log(gjson.Parse(params)) }
	}
	needed := map[string]string{
		"notifications/resources/updated":      machine.Subscribe,
		"notifications/resources/list_changed": machine.ListResources,
		"notifications/prompts/list_changed":   machine.ListPrompts,
	}[method]
	if t.MCP.Methods[needed] == nil || e.stateless() {
		return nil
	}
	return func() { _, _ = e.sendRaw(e.clientServer.ctx, method, []byte(cmp.Or(params, "{}"))) }
}

func (e *exchange) log(params gjson.Result) {
	ctx := e.ctx // Over HTTP, it names the stream of the request.
	if ctx.Err() != nil {
		ctx = e.clientServer.ctx
	}
	_ = e.session.Log(ctx, &mcp.LoggingMessageParams{
		Level: mcp.LoggingLevel(params.Get("level").Str), Logger: params.Get("logger").Str, Data: json.RawMessage(cmp.Or(params.Get("data").Raw, "null")),
	})
}

func (f *clientServer) sendNotices() {
	for {
		select {
		case send := <-f.notices:
			send()
		case <-f.ctx.Done():
			return
		}
	}
}

// flush returns once the notifications so far have been sent, so that the answer follows them.
func (e *exchange) flush() {
	if !e.forwarded.Load() {
		return
	}
	sent := make(chan struct{})
	for queue := e.notices; ; queue = nil {
		select {
		case queue <- func() { close(sent) }:
		case <-sent:
			return
		case <-e.ctx.Done():
			return
		}
	}
}

// progress tells a client, again and again, that its call still waits, and then passes on
// the server's own reports. It is nil for a client that did not ask.
type progress struct {
	ctx     context.Context
	session *mcp.ServerSession

	mu sync.Mutex
	// own is the gateway's latest notice. running says that it sends no more of those.
	own              mcp.ProgressNotificationParams
	timer            *time.Timer
	running, stopped bool
}

func startProgress(ctx context.Context, session *mcp.ServerSession, token any) *progress {
	if token == nil {
		return nil
	}
	p := &progress{ctx: ctx, session: session, own: mcp.ProgressNotificationParams{ProgressToken: token, Message: "waiting for its turn"}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(progressEvery, func() { p.say("") })
	return p
}

// locked runs do, unless the client did not ask for progress or has had its answer.
func (p *progress) locked(do func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		do()
	}
}

// say repeats the last message if it is given none.
func (p *progress) say(message string) {
	p.locked(func() {
		if p.running {
			return
		}
		p.own.Progress++
		p.own.Message = cmp.Or(message, p.own.Message)
		_ = p.session.NotifyProgress(p.ctx, new(p.own))
		p.timer.Reset(progressEvery)
	})
}

// started leaves the rest to the server.
func (p *progress) started() { p.locked(func() { p.running = true }) }

// forward counts on from the gateway's own notices, since progress must always rise.
func (p *progress) forward(report gjson.Result) {
	p.locked(func() {
		p.running = true
		offset := p.own.Progress
		if offset > 0 {
			offset++
		}
		params := &mcp.ProgressNotificationParams{ProgressToken: p.own.ProgressToken, Message: report.Get("message").Str}
		params.Progress = offset + report.Get("progress").Num
		if total := report.Get("total").Num; total > 0 {
			params.Total = offset + total
		}
		_ = p.session.NotifyProgress(p.ctx, params)
	})
}

// stop returns once nothing more can be sent, so no notice follows the result.
func (p *progress) stop() {
	p.locked(func() {
		p.stopped = true
		p.timer.Stop()
	})
}
