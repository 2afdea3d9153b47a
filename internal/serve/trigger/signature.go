// Package trigger finds the events that start runs under a server: it checks the signatures
// of webhooks, and keeps time for schedules. It may give an event more than once. The runner
// sees to it that each starts one run.
package trigger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/webhook/whsec"
)

// ErrSignature is part of every error that a [Verifier] gives. The rest holds no secret.
var ErrSignature = errors.New("the delivery is not properly signed")

const maxEventIDBytes = 256

// Verifier checks a delivery's signature, and gives the id of its event. The id comes only
// from what is signed, so nobody can replay a delivery as another event.
type Verifier func(header http.Header, body []byte) (id string, err error)

// NewVerifier fails if the webhook's secret is missing, or can't be used.
func NewVerifier(w *machine.Webhook, lookupEnv func(string) (string, bool)) (Verifier, error) {
	secret, _ := lookupEnv(w.Secret)
	if strings.TrimSpace(secret) == "" {
		return nil, fmt.Errorf("%s is not set; set it to the secret that the sender signs with", w.Secret)
	} else if w.Header != "" {
		return byHeader(w, []byte(strings.TrimRight(secret, "\r\n"))), nil
	}
	keys, err := whsec.Parse(w.Secret, secret)
	return byStandard(keys), err
}

func byStandard(keys []*standard.Webhook) Verifier {
	return func(header http.Header, body []byte) (id string, err error) {
		id = header.Get(standard.HeaderWebhookID)
		// A full stop ends the id in what is signed, so one inside would let its end be moved.
		if len(id) > maxEventIDBytes || strings.ContainsFunc(id, func(r rune) bool { return r == '.' || r < ' ' || r > '~' }) {
			return "", fmt.Errorf("%w: webhook-id is up to %d characters of ASCII, with no full stop", ErrSignature, maxEventIDBytes)
		}
		for _, key := range keys {
			if err = key.Verify(body, header); err == nil {
				return id, nil
			}
		}
		switch {
		case errors.Is(err, standard.ErrNoMatchingSignature):
			return "", fmt.Errorf("%w: webhook-signature does not match", ErrSignature)
		case errors.Is(err, standard.ErrRequiredHeaders):
			return "", fmt.Errorf("%w: it needs the headers webhook-id, webhook-timestamp and webhook-signature", ErrSignature)
		}
		return "", fmt.Errorf("%w: webhook-timestamp must be within five minutes of the server's clock", ErrSignature)
	}
}

// byHeader knows an event by its body, since such senders sign neither an id nor a time.
func byHeader(w *machine.Webhook, key []byte) Verifier {
	decode := hex.DecodeString
	if w.Encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	return func(header http.Header, body []byte) (string, error) {
		encoded, prefixed := strings.CutPrefix(header.Get(w.Header), w.Prefix)
		given, err := decode(encoded)
		if !prefixed || err != nil || len(given) != sha256.Size {
			return "", fmt.Errorf("%w: it needs the header %s: %sHMAC, with an HMAC-SHA256 in %s", ErrSignature, w.Header, w.Prefix, w.Encoding)
		}
		mac := hmac.New(sha256.New, key)
		mac.Write(body)
		if !hmac.Equal(given, mac.Sum(nil)) {
			return "", fmt.Errorf("%w: %s does not match", ErrSignature, w.Header)
		}
		digest := sha256.Sum256(body)
		return hex.EncodeToString(digest[:]), nil
	}
}
