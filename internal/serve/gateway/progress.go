package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressEvery is well within the time-outs that clients restart on progress.
const progressEvery = 2 * time.Second

// progress tells a client, again and again, that its call is not over. It is nil for
// a client that did not ask.
type progress struct {
	ctx     context.Context
	session *mcp.ServerSession

	mu      sync.Mutex
	last    mcp.ProgressNotificationParams
	timer   *time.Timer
	stopped bool
}

func startProgress(ctx context.Context, request *mcp.CallToolRequest) *progress {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	p := &progress{ctx: ctx, session: request.Session, last: mcp.ProgressNotificationParams{ProgressToken: token, Message: "in progress"}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(progressEvery, func() { p.say("") })
	return p
}

// say repeats the last message if it is given none.
func (p *progress) say(message string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	p.last.Progress++
	if message != "" {
		p.last.Message = message
	}
	params := p.last
	_ = p.session.NotifyProgress(p.ctx, &params) // A client that has gone ends the call anyway.
	p.timer.Reset(progressEvery)
}

// stop returns once nothing more can be sent, so no notice follows the result.
func (p *progress) stop() {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopped = true
		p.timer.Stop()
	}
}
