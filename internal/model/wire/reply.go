package wire

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/model"
)

// maxTokenCount is beyond any real count, and keeps a budget's sums from overflowing.
const maxTokenCount = 1 << 40

// Text is a JSON string that remembers whether it was Unicode.
type Text struct {
	// String has U+FFFD in place of each lone surrogate and invalid byte.
	String string
	broken bool
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	t.broken = !jsontext.Value(data).IsValid()
	return json.Unmarshal(data, &t.String, lenient)
}

// Stops maps a provider's stop reasons to pawl's.
type Stops map[string]model.Stop

// Reply joins the parts of a reply that ended for reason. A reason that is not
// in the table is malformed, so nothing new is taken for a whole reply.
func (s Stops) Reply(reason string, usage model.Usage, parts ...Text) model.Reply {
	var said strings.Builder
	broken := false
	for _, part := range parts {
		said.WriteString(part.String)
		broken = broken || part.broken
	}
	reply := model.Reply{Stop: s[reason], Text: said.String(), Usage: usage}
	switch reply.Stop {
	case model.Done:
		if broken {
			reply.Stop, reply.Error = model.Malformed, "the reply is not Unicode: it has a lone surrogate or invalid UTF-8"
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

// Tokens adds up reported counts. None can be negative, which would refill a budget.
func Tokens(counts ...float64) int64 {
	var sum int64
	for _, count := range counts {
		sum += int64(min(max(count, 0), maxTokenCount))
	}
	return sum
}
