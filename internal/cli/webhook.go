package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/serve/webhook"
)

// webhookFlag is `serve --webhook`. It is checked apart from the parsing of flags,
// whose messages would repeat the URL.
type webhookFlag struct {
	url    string
	given  func() bool
	target *webhook.Target
}

func (w *webhookFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.url, "webhook", "", "tell this `URL` when a run needs a person or ends; signed with $"+webhook.SecretVariable)
	w.given = func() bool { return cmd.Flags().Changed("webhook") }
}

func (w *webhookFlag) check() (err error) {
	if !w.given() {
		return nil
	} else if w.target, err = webhook.NewTarget(w.url, os.Getenv(webhook.SecretVariable)); err != nil {
		return &exitError{exitUsage, err}
	}
	return nil
}
