// Package webhook sends notices, signed by the Standard Webhooks scheme.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl/pawl/internal/serve/webhook/whsec"
)

const (
	// SecretVariable holds the secret, or several with spaces between.
	SecretVariable = "PAWL_WEBHOOK_SECRET"
	answerWithin   = 15 * time.Second
	// drainBytes is how much of an answer is read, so that its connection can be kept.
	drainBytes = 64 << 10
)

// Target is a receiver. No error of its holds more of the URL than the host.
type Target struct {
	url     *url.URL
	signers []*standard.Webhook
	client  *http.Client
}

// NewTarget checks a URL and secrets, and makes no request.
func NewTarget(address, secrets string) (*Target, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("--webhook needs an http or https URL with a host")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = senders
	t := &Target{url: parsed, client: &http.Client{
		Transport: transport, Timeout: answerWithin,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if t.signers, err = whsec.Parse(SecretVariable, secrets); err != nil {
		return nil, err
	} else if len(t.signers) == 0 {
		return nil, fmt.Errorf("--webhook needs a secret in %s; %s", SecretVariable, whsec.Advice)
	}
	return t, nil
}

var (
	errRejected = errors.New("the notice was turned down")
	errGone     = fmt.Errorf("%w: the receiver answered 410, which asks for no more tries", errRejected)
)

// post makes one attempt. With a failure, it gives any pause that the receiver asked for.
func (t *Target) post(ctx context.Context, id string, body []byte) (pause time.Duration, err error) {
	now, signatures := time.Now(), make([]string, len(t.signers))
	for i, signer := range t.signers {
		signatures[i], err = signer.Sign(id, now, body)
		if err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url.String(), bytes.NewReader(body))
	if err != nil {
		return 0, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "pawl")
	request.Header.Set(standard.HeaderWebhookID, id)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, strings.Join(signatures, " "))
	answer, err := t.client.Do(request)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, drainBytes)
	if answer.StatusCode/100 == 2 {
		return 0, nil
	} else if answer.StatusCode == http.StatusGone {
		return 0, errGone
	}
	seconds, _ := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 32)
	err = fmt.Errorf("the receiver answered %d", answer.StatusCode)
	if answer.StatusCode/100 == 4 && answer.StatusCode != http.StatusTooManyRequests && answer.StatusCode != http.StatusRequestTimeout {
		err = fmt.Errorf("%w: %w", errRejected, err)
	}
	return time.Duration(seconds) * time.Second, err
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	// What is not HTTP is quoted in the error, and may be an echo of the request.
	said, _, _ := strings.Cut(err.Error(), ` "`)
	return errors.New(said)
}
