// Package whsec reads the secrets of Standard Webhooks, for notices that pawl signs and for
// events that it receives.
package whsec

import (
	"encoding/base64"
	"fmt"
	"strings"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Advice says how to get a secret.
const Advice = "make one with `echo whsec_$(openssl rand -base64 32)`"

const leastKeyBytes = 24

// Parse reads the secrets that a variable holds, with spaces between.
func Parse(variable, secrets string) (keys []*standard.Webhook, err error) {
	for secret := range strings.FieldsSeq(secrets) {
		raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(raw) < leastKeyBytes {
			return nil, fmt.Errorf("%s must be whsec_ and then at least %d bytes in base64; %s", variable, leastKeyBytes, Advice)
		}
		key, err := standard.NewWebhookRaw(raw)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
