package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals makes Ctrl-C, SIGTERM, SIGHUP and a closed output pipe requests to stop,
// which let writes in flight finish. Until it is called, as while standard input is read,
// each ends the process at once. So does a Ctrl-C after the first request, which a run
// survives like any crash.
func (a *application) catchSignals(ctx context.Context) {
	requests := []os.Signal{syscall.SIGTERM}
	// Under nohup, a hang-up is no request to stop.
	if !signal.Ignored(syscall.SIGHUP) {
		requests = append(requests, syscall.SIGHUP)
	}
	// These may come again: `timeout` signals the process and then its group, and both a
	// terminal and its shell hang up. SIGPIPE may be about a socket or a tool's input, so
	// it is the console that notices a closed pipe. They are caught and dropped rather
	// than ignored, because programs that pawl starts would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), append(requests, syscall.SIGPIPE)...)

	signalled, release := signal.NotifyContext(ctx, append(requests, os.Interrupt)...)
	context.AfterFunc(signalled, func() {
		release()
		a.stop()
	})
}
