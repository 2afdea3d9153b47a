package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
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

// exchange is one request, and keeps the response.
type exchange struct {
	server *Server
	status int
	header http.Header
	body   []byte
}

// Route is a path below a server's URL, and any headers of its own.
type Route struct {
	Path   string
	Header http.Header
}

// post follows no redirect, which could carry the key elsewhere.
func (e *exchange) post(ctx context.Context, route Route, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.server.URL.JoinPath(route.Path).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"pawl"}}
	if maps.Copy(request.Header, route.Header); e.server.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.server.Key)
	}
	response, err := e.server.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	e.status, e.header = response.StatusCode, response.Header
	if e.body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1)); len(e.body) > maxResponseBytes {
		return fmt.Errorf("the response is larger than the limit of %d MiB", maxResponseBytes>>20)
	}
	return err
}

// Response is the body of a provider's success, to be filled from JSON.
type Response interface {
	// Reply has no Stop if the body was other JSON than a reply.
	Reply() model.Reply
}

// Ask posts params as JSON, and reads the answer into response.
//
// This is not left to the providers' SDKs. Their types lose the order of keys, the digits of numbers
// and the fields of thinking that they do not know, and they repair broken text unseen.
func (s *Server) Ask(ctx context.Context, route Route, params any, response Response) model.Reply {
	e := &exchange{server: s}
	var reply model.Reply
	body, err := json.Marshal(params, lenient)
	if unread, ok := errors.AsType[unreadFile](err); ok {
		reply = model.Reply{Stop: model.Failed, Error: unread.Error()}
	} else if err != nil {
		reply = model.Reply{Stop: model.Failed, Permanent: true, Error: fmt.Sprintf("the request can't be written as JSON: %v", err)}
	} else if err := e.post(ctx, route, body); err != nil {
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

func (e *exchange) reply(response Response) model.Reply {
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
