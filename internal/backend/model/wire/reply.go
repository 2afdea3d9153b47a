package wire

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/effect/model"
)

// maxTokenCount is beyond any real count, and keeps a budget's sums from overflowing.
const maxTokenCount = 1 << 40

// Stops maps a provider's stop reasons to pawl's.
type Stops map[string]model.Stop

// Reply makes a reply of content that ended for reason. A reason that is not in
// the table is malformed, so nothing new is taken for a whole reply. Only a whole
// reply has calls, or thinking, which may be nil.
func (s Stops) Reply(reason string, usage model.Usage, content *Content, thinking *Thinking) model.Reply {
	reply := model.Reply{Stop: s[reason], Text: content.text.String(), Usage: usage}
	switch reply.Stop {
	case model.Done:
		if content.broken {
			reply.Stop, reply.Error = model.Malformed, "the reply is not Unicode: it has a lone surrogate or invalid UTF-8"
			break
		}
		reply.Calls = content.calls
		if content.Threaded && thinking != nil {
			kept, _ := json.Marshal(thinking) // Content has checked all that is in it.
			reply.Thinking = string(kept)
		}
	case model.CutOff:
		reply.Error = fmt.Sprintf("the reply was truncated at a token limit (%s)", reason)
	case model.Refused:
		reply.Error = fmt.Sprintf("the request was refused (%s)", reason)
	case model.Failed:
		reply.Error = fmt.Sprintf("the provider gave up on the reply (%s)", reason)
	default:
		reply.Stop, reply.Error = model.Malformed, fmt.Sprintf("the reply has the unknown stop reason %q", reason)
	}
	return reply
}

// Refusal turns a reply into one that the model refused, in its own words.
func Refusal(reply model.Reply, words string) model.Reply {
	return model.Reply{Stop: model.Refused, Text: reply.Text, Usage: reply.Usage, Error: "the request was refused: " + words}
}

// Counts are the tokens that a provider reported. Input includes the cached ones. Total is
// zero if it was not reported.
type Counts struct{ Input, Output, Total, CacheRead, CacheWritten float64 }

// CacheCounts is how OpenAI's APIs report cached tokens.
type CacheCounts struct {
	Read    float64 `json:"cached_tokens"`
	Written float64 `json:"cache_write_tokens"`
}

// Usage gives what is billed. Whatever Total has beyond the input is output, since some
// servers count thinking nowhere else.
func (c Counts) Usage() model.Usage {
	usage := model.Usage{Input: Tokens(c.Input)}
	usage.Output = max(Tokens(c.Output), Tokens(c.Total)-usage.Input)
	usage.CacheRead = min(Tokens(c.CacheRead), usage.Input)
	usage.CacheWritten = min(Tokens(c.CacheWritten), usage.Input-usage.CacheRead)
	return usage
}

// Tokens adds up reported counts. None can be negative, which would refill a budget.
func Tokens(counts ...float64) int64 {
	var sum int64
	for _, count := range counts {
		sum += int64(min(max(count, 0), maxTokenCount))
	}
	return sum
}
