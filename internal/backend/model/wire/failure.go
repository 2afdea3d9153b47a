package wire

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/effect/model"
)

const maxRetryAfter = 24 * time.Hour

// failure explains a response that holds no reply.
func (e *Exchange) failure() model.Reply {
	message, outOfQuota := errorMessage(e.body)
	summary := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)))
	reply := model.Reply{Stop: model.Failed}
	switch e.status / 100 {
	case 2:
		summary += ", but no reply in the provider's format"
	case 3:
		summary, message = summary+", and redirects are not followed; change the base URL", e.header.Get("Location")
		reply.Permanent = true
	case 4:
		reply.Permanent = outOfQuota || !isTransient(e.status)
	}
	reply.Error = summary
	if message != "" {
		reply.Error += ": " + message
	}
	if !reply.Permanent {
		reply.RetryAfterMS = retryAfterMS(e.header)
	}
	return reply
}

// isTransient reports whether a client error can clear by itself.
func isTransient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests
}

// errorMessage finds the message in an error's body, or else gives the whole body.
func errorMessage(body []byte) (message string, outOfQuota bool) {
	var parsed any
	if json.Unmarshal(body, &parsed, lenient) != nil {
		return strings.TrimSpace(string(body)), false
	}
	object, _ := parsed.(map[string]any)
	message, _ = object["error"].(string)
	detail, _ := object["error"].(map[string]any)
	if detail != nil {
		message, _ = detail["message"].(string)
	}
	// Rewriting drops needless escapes, behind which an echoed key could hide.
	whole := jsontext.Value(body).Clone()
	_ = whole.Format(lenient) // It has just been parsed.
	const noQuota = "insufficient_quota"
	return cmp.Or(message, string(whole)), detail["code"] == noQuota || detail["type"] == noQuota
}

func retryAfterMS(header http.Header) int64 {
	var wait float64
	if ms, ok := parseNonNegative(header.Get("Retry-After-Ms")); ok {
		wait = ms
	} else if seconds, ok := parseNonNegative(header.Get("Retry-After")); ok {
		wait = seconds * 1000
	} else if until, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		// The server's own clock is the one that its date was read from.
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		wait = float64(max(0, until.Sub(now).Milliseconds()))
	}
	return int64(math.Ceil(min(wait, float64(maxRetryAfter.Milliseconds()))))
}

func parseNonNegative(s string) (float64, bool) {
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil && n >= 0
}
