package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	maxResponseBytes = value.MaxBytes
	maxErrorChars    = 1000
)

// lenient leaves it to [Text] to judge strings, and to the core to judge
// arguments, so that usage survives bad ones.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Exchange is the HTTP client for one request, and keeps the response. Replies
// are read from it and not from an SDK, which would repair broken text unseen.
type Exchange struct {
	server *Server
	status int
	header http.Header
	body   []byte // nil until a whole response has arrived
}

// Do sends a request and follows no redirect, which could carry the key elsewhere.
func (e *Exchange) Do(request *http.Request) (*http.Response, error) {
	response, err := e.server.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxResponseBytes {
		return nil, fmt.Errorf("the response is larger than the limit of %d MiB", maxResponseBytes>>20)
	}
	e.status, e.header, e.body = response.StatusCode, response.Header, body
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// Response is the body of a provider's success, to be filled from JSON.
type Response interface {
	// Reply has no Stop if the body was other JSON than a reply.
	Reply() model.Reply
}

// Ask calls send to post params, as JSON, through an [Exchange], and reads the answer
// into response. The error from send counts only if no answer came.
//
// The JSON is not left to an SDK, whose types lose the order of keys, the digits
// of numbers, and the fields of thinking that they do not know.
func (s *Server) Ask(ctx context.Context, params any, response Response, send func(e *Exchange, body []byte) error) model.Reply {
	e := &Exchange{server: s}
	var reply model.Reply
	body, err := json.Marshal(params, lenient)
	if unread, ok := errors.AsType[unreadFile](err); ok {
		reply = model.Reply{Stop: model.Failed, Error: unread.Error()}
	} else if err != nil {
		reply = model.Reply{Stop: model.Failed, Permanent: true, Error: fmt.Sprintf("the request can't be written as JSON: %v", err)}
	} else if err := send(e, body); e.body == nil {
		reply = s.unanswered(ctx, err)
	} else {
		reply = e.reply(response)
	}
	// The key is hidden before the text is shortened, which could leave a part of it.
	if s.Key != "" {
		reply.Error = strings.ReplaceAll(reply.Error, s.Key, "[redacted]")
	}
	reply.Error = text.Clip(strings.ToValidUTF8(reply.Error, "\uFFFD"), maxErrorChars)
	return reply
}

func (s *Server) unanswered(ctx context.Context, err error) model.Reply {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return model.Reply{Stop: model.TimedOut, Error: fmt.Sprintf("no reply from %s in time", s.URL.Host)}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return model.Reply{Stop: model.Failed, Permanent: untrusted, Error: fmt.Sprintf("no reply from %s: %v", s.URL.Host, err)}
}

func (e *Exchange) reply(response Response) model.Reply {
	if e.status/100 != 2 || json.Unmarshal(e.body, response, lenient) != nil {
		return e.failure()
	}
	reply := response.Reply()
	if reply.Stop == "" {
		failure := e.failure()
		failure.Usage = reply.Usage
		return failure
	}
	return reply
}
