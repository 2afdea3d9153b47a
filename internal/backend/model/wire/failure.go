package wire

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/effect/model"
)

const maxRetryAfter = 24 * time.Hour

// badReplyCodes are the errors by which Groq says that its model wrote what it could not read.
var badReplyCodes = []string{"tool_use_failed", "json_validate_failed", "output_parse_failed"}

// failure explains a response that holds no reply.
func (e *exchange) failure() model.Reply {
	stated := readError(e.body)
	message, status := stated.message, e.status
	summary := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if code, err := strconv.Atoi(stated.code); err == nil && status/100 == 2 && code >= 400 && code < 600 {
		// A gateway that has begun to answer can give the real status only in the body.
		summary, status = fmt.Sprintf("%s, with the error %d", summary, code), code
	}
	reply := model.Reply{Stop: model.Failed}
	switch status / 100 {
	case 2:
		summary += ", but no reply in the provider's format"
	case 3:
		summary, message = summary+", and redirects are not followed; change the base URL", e.header.Get("Location")
		reply.Permanent = true
	case 4:
		if slices.Contains(badReplyCodes, stated.code) {
			reply.Stop = model.Malformed
		} else {
			reply.Permanent = stated.outOfQuota || !isTransient(status)
		}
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

// statedError is what the body of a response says went wrong.
type statedError struct {
	message, code string
	outOfQuota    bool
}

// readError finds the message in an error's body, or else gives the whole body.
func readError(body []byte) statedError {
	// Rewriting drops needless escapes, behind which an echoed key could hide.
	whole := jsontext.Value(body).Clone()
	if whole.Format(lenient) != nil {
		return statedError{message: strings.TrimSpace(string(body))}
	}
	root := gjson.ParseBytes(whole)
	// Gemini wraps its error in a list, and OpenRouter may put one in a choice.
	detail := root.Get("[error,0.error,choices.0.error].0")
	var message string
	for _, found := range []gjson.Result{detail, detail.Get("message"), root.Get("message"), root.Get("detail")} {
		message = cmp.Or(message, found.Str)
	}
	// A gateway's own message is a stock one. This is that of the server behind it.
	if raw := detail.Get("metadata.raw").String(); raw != "" {
		message = strings.TrimPrefix(message+": "+readError([]byte(raw)).message, ": ")
	}
	const noQuota = "insufficient_quota"
	code := detail.Get("code").String()
	return statedError{cmp.Or(message, string(whole)), code, code == noQuota || detail.Get("type").Str == noQuota}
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
