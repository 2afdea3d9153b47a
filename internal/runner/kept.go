package runner

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// A scheduler drives an outside agent's run once for each call. Its MCP servers stay up between
	// calls, and so keep what they hold in memory. These bound how many runs have that, and for how long.
	mostKeptRuns = 64
	keptFor      = 5 * time.Minute
)

// keptTools holds the back ends of runs that listen, the longest idle first.
type keptTools struct {
	mu   sync.Mutex
	idle []*kept
}

type kept struct {
	run    journal.RunID
	dir    string
	tools  adapter.Backend
	expiry *time.Timer
}

// take gives the first that matches, or nil.
func (k *keptTools) take(match func(*kept) bool) adapter.Backend {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.idle, match)
	if i < 0 {
		return nil
	}
	found := k.idle[i]
	found.expiry.Stop()
	k.idle = slices.Delete(k.idle, i, i+1)
	return found.tools
}

func (k *keptTools) close(match func(*kept) bool) {
	for tools := k.take(match); tools != nil; tools = k.take(match) {
		tools.Close()
	}
}

// takeUp gives a run the back ends that were kept for it, if there are any. Its release keeps or closes them.
func (k *keptTools) takeUp(run *Run, backends *runBackends) (release func()) {
	one := &kept{run: run.ID(), dir: run.Origin().Dir}
	if tools := k.take(func(other *kept) bool { return other.run == one.run && other.dir == one.dir }); tools != nil {
		backends.tools = tools
	}
	return func() {
		isMCP := func(t *machine.Tool) bool { return t.Kind == machine.MCPTool }
		// If another host may drive the next call, a server that is kept here would miss that one.
		comesBack := run.runner.Scheduled && !run.runner.Host.OneOfSeveral
		if !comesBack || run.Status() != core.Waiting || !run.Machine().Listens() || !slices.ContainsFunc(slices.Collect(maps.Values(run.Machine().Tools)), isMCP) {
			backends.close()
			return
		}
		k.mu.Lock()
		one.tools, one.expiry = backends.tools, time.AfterFunc(keptFor, func() { k.close(func(other *kept) bool { return other == one }) })
		k.idle = append(k.idle, one)
		k.mu.Unlock()
		k.close(func(*kept) bool { return len(k.idle) > mostKeptRuns })
	}
}

// CloseKept stops the MCP servers that are kept for runs which listen.
func (r *Runner) CloseKept() { r.kept.close(func(*kept) bool { return true }) }
