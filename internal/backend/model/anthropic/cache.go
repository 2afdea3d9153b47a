package anthropic

import "github.com/pawl/pawl/internal/effect/model"

// markedTurns is how many user turns are marked. With the system text, that makes the four
// marks that a request may have.
const markedTurns = 3

type cacheControl struct {
	Type string `json:"type"`
}

var ephemeral = cacheControl{"ephemeral"}

// markForCaching asks Anthropic to cache a thread's request. The mark on the last turn writes
// the cache. Those on the turns before it are where earlier requests ended: Anthropic looks only
// 20 blocks back from a mark, and one reply's calls and results can be more than that. The mark
// on the system text covers the tools too, and still holds when old results have been dropped.
func (p *params) markForCaching() {
	if len(p.System) > 0 {
		p.System[len(p.System)-1].CacheControl = ephemeral
	}
	for i, marked := len(p.Messages)-1, 0; i >= 0 && marked < markedTurns; i-- {
		content := p.Messages[i].Content
		if last, ok := content[len(content)-1].(block); ok && p.Messages[i].Role == model.User {
			last.CacheControl = ephemeral
			content[len(content)-1] = last
			marked++
		}
	}
}
