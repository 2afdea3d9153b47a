package runner

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/backend/tool/exectool"
	"github.com/pawl/pawl/internal/backend/tool/functool"
	"github.com/pawl/pawl/internal/backend/tool/httptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// CallIDVariable gives a tool its call's id.
const CallIDVariable = "PAWL_CALL_ID"

// logBytes is how much of the end of a tool's complaint is recorded.
const logBytes = 2000

// kit performs one run's effects. Nothing leaves it with a secret in it.
type kit struct {
	host    *Host
	dir     string
	path    string // as PATH=…
	models  map[*machine.State]model.Model
	secrets *secret.Set

	mu       sync.Mutex
	servers  map[string]*mcptool.Client
	serverOf map[*machine.Tool]*mcptool.Client
}

func (h *Host) newKit(dir string) *kit {
	return &kit{host: h, dir: dir, path: "PATH=" + h.getenv("PATH")}
}

func (k *kit) ask(ctx context.Context, e core.Effect) model.Reply {
	reply := k.models[e.State].Ask(ctx, *e.Request)
	reply.Text, reply.Error = k.secrets.Text(reply.Text), k.secrets.Text(reply.Error)
	reply.Thinking, reply.Calls = k.secrets.Text(reply.Thinking), slices.Clone(reply.Calls)
	for i, c := range reply.Calls {
		reply.Calls[i] = model.Call{ID: k.secrets.Text(c.ID), Name: k.secrets.Text(c.Name), Args: k.secrets.Text(c.Args)}
	}
	return reply
}

// call gives done the call's result. Only a function can outlive that, as in [functool.Run].
func (k *kit) call(ctx context.Context, origin *core.Origin, e core.Effect, startBy time.Time, done, late func(tool.Result)) {
	t := e.Tool
	if t.Exec != nil || t.MCP != nil || t.HTTP != nil {
		done(k.clean(k.callOut(ctx, origin, e, startBy)))
		return
	}
	call := tool.Call{ID: e.ID, Run: origin.Run, Args: value.Canonical(e.Args), Dir: k.dir, Env: k.environment(t, e.ID)}
	call.Hide, call.Cache, call.NoSandbox = slices.Clone(k.host.Hide), k.host.Cache, sandbox.Disabled(k.host.getenv)
	functool.Run(ctx, k.host.Funcs[t.Func], call, t.MaxOutputBytes,
		func(r tool.Result) { done(k.clean(r)) }, func(r tool.Result) { late(k.clean(r)) })
}

// callOut calls a program or a server.
func (k *kit) callOut(ctx context.Context, origin *core.Origin, e core.Effect, startBy time.Time) tool.Result {
	t := e.Tool
	switch {
	case t.Exec != nil:
		argv, err := t.Argv(e.Args)
		if err != nil {
			return capture.Refused(err)
		}
		return exectool.Run(ctx, exectool.Command{
			Argv: argv, Dir: k.dir, Env: k.environment(t, e.ID), Stdin: append(value.Canonical(e.Args), '\n'), MaxOutput: t.MaxOutputBytes,
			Sandbox: k.host.policy(t, k.dir), StartBy: startBy,
		})
	case t.MCP != nil:
		return k.server(t).Call(ctx, mcptool.Call{
			ID: e.ID, Tool: t.MCP.Tool, Args: value.Canonical(e.Args), Pinned: origin.Catalog[t.Name].Args, MaxOutput: t.MaxOutputBytes,
		})
	}
	url, body, err := t.HTTP.Request(e.Args)
	if err != nil {
		return capture.Refused(err)
	}
	header := k.header(t)
	if t.Effect != machine.Read && header.Get("Idempotency-Key") == "" {
		header.Set("Idempotency-Key", e.ID)
	}
	return httptool.Do(ctx, httptool.Request{Method: t.HTTP.Method, URL: url, Header: header, Body: body, MaxOutput: t.MaxOutputBytes})
}

func (k *kit) environment(t *machine.Tool, callID string) []string {
	env := []string{k.path, CallIDVariable + "=" + callID}
	for _, v := range t.Env {
		if v.Value != nil {
			env = append(env, v.Name+"="+*v.Value)
		} else if inherited, set := k.host.LookupEnv(v.Name); set {
			env = append(env, v.Name+"="+inherited)
		}
	}
	return env
}

func (k *kit) header(t *machine.Tool) http.Header {
	header := http.Header{}
	for _, h := range t.Headers() {
		header.Set(h.Name, h.Text+strings.TrimSpace(k.host.getenv(h.Env)))
	}
	return header
}

// clean makes a result fit to record. Secrets go before the log is shortened,
// which could cut one in half.
func (k *kit) clean(r tool.Result) tool.Result {
	r.Value = k.secrets.Value(r.Value)
	r.Unfit, r.Error = k.secrets.Text(r.Unfit), k.secrets.Text(r.Error)
	log := strings.TrimSpace(k.secrets.Text(r.Log))
	if len(log) > logBytes {
		log = "…" + log[len(log)-logBytes:]
	}
	r.Log = strings.ToValidUTF8(log, "\uFFFD")
	return r
}
