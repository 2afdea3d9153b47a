package runner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/core"
)

const userSignal = "user"

// NewUserMessages gives a signal for each of a conversation's messages that the run has not had.
// Two senders who see the run alike give their signals the same ids, so that each counts once.
func (run *Run) NewUserMessages(messages []string) []core.Input {
	secrets, had := run.runner.Host.secretsFor(run.definition), run.Received(userSignal)
	recorded := make([]string, len(messages))
	for i, message := range messages {
		recorded[i] = secrets.Text(message)
	}
	var signals []core.Input
	for i := firstNewMessage(had, recorded); i < len(messages); i++ {
		id := fmt.Sprintf("%s-%d-%x", userSignal, len(had)+len(signals), sha256.Sum256([]byte(recorded[i])))
		signals = append(signals, core.Input{Kind: core.InputSignal, Name: userSignal, Ticket: id, Value: messages[i]})
	}
	return signals
}

// firstNewMessage passes over the messages that a run has had in the same order. An agent may have
// dropped or edited some, so there may be gaps. The last message is new unless it is the run's last
// too: rules must see a "no" that is said again after a "yes".
func firstNewMessage(had []any, messages []string) int {
	rest := had
	for i, message := range messages {
		at := slices.Index(rest, any(message))
		if at < 0 || i == len(messages)-1 && had[len(had)-1] != message {
			return i
		}
		rest = rest[at+1:]
	}
	return len(messages)
}
