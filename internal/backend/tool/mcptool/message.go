package mcptool

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

const (
	// maxMessageBytes leaves room for the largest value, escaped and sent both as
	// text and as structured content.
	maxMessageBytes = 4 * value.MaxBytes

	maxOutlineBytes       = 64 << 10
	maxOutlineStringBytes = 1 << 10
	outlineDepth          = 2
)

// lenient lets a message be read whatever it carries. What is kept of it is
// checked later, so that a bad value spoils one result and not the connection.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// message is a JSON-RPC message from a server, with its payload as it was sent.
type message struct {
	Version string         `json:"jsonrpc"`
	ID      any            `json:"id"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   *protocolError `json:"error"`
	// unfit, if set, says why this is only the message's outline.
	unfit string
}

type protocolError struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *protocolError) Error() string {
	return fmt.Sprintf("the server answered with error %d", e.Code)
}

// MessageBuffer collects the bytes of one message, in bounded memory.
type MessageBuffer struct {
	// MaxBytes is how much is kept whole. Zero is the limit for a server's message.
	MaxBytes int
	data     []byte
	outline  *outline // takes over past the limit
}

func (f *MessageBuffer) Write(p []byte) (int, error) {
	if f.outline == nil && len(f.data)+len(p) > cmp.Or(f.MaxBytes, maxMessageBytes) {
		f.outline = outlineOf(f.data)
		f.data = nil
	}
	if f.outline != nil {
		f.outline.add(p)
	} else {
		f.data = append(f.data, p...)
	}
	return len(p), nil
}

// Bytes gives the message or, if that is too large, its [Outline].
func (f *MessageBuffer) Bytes() (data []byte, whole bool) {
	if f.outline != nil {
		return f.outline.data, false
	}
	return f.data, true
}

// Outline gives the top levels of a message, which are JSON however deep or long the rest is.
func Outline(message []byte) []byte { return outlineOf(message).data }

// message is nil if the bytes are not one.
func (f *MessageBuffer) message() *message {
	if f.outline != nil {
		return parse(f.outline.data, fmt.Sprintf("the answer is larger than the limit of %d bytes", maxMessageBytes))
	}
	if m := parse(f.data, ""); m != nil {
		return m
	}
	return parse(Outline(f.data), "the answer is not valid JSON, or is nested too deeply")
}

func parse(data []byte, unfit string) *message {
	m := &message{unfit: unfit}
	if json.Unmarshal(data, m, lenient) != nil || m.Version != "2.0" {
		return nil
	}
	return m
}

// outline keeps the top levels of a stream of JSON, with long strings and deeper
// values emptied. That is enough to tell which call a message answers, and
// whether it reports an error, in whatever order its keys come.
type outline struct {
	data              []byte
	depth             int
	inString, escaped bool
	stringStart       int
	stringBytes       int
}

func outlineOf(data []byte) *outline {
	o := &outline{}
	o.add(data)
	return o
}

func (o *outline) add(p []byte) {
	for _, b := range p {
		switch {
		case o.inString:
			o.addToString(b)
		case b == '"':
			o.keep(b)
			o.inString, o.stringStart, o.stringBytes = true, len(o.data), 0
		case b == '{' || b == '[':
			o.keep(b)
			o.depth++
		case b == '}' || b == ']':
			o.depth--
			o.keep(b)
		case b > ' ':
			o.keep(b)
		}
	}
}

func (o *outline) addToString(b byte) {
	if b == '"' && !o.escaped {
		if o.stringBytes > maxOutlineStringBytes {
			o.data = o.data[:o.stringStart]
		}
		o.inString = false
		o.keep(b)
		return
	}
	o.escaped = b == '\\' && !o.escaped
	if o.stringBytes <= maxOutlineStringBytes {
		o.stringBytes++
		o.keep(b)
	}
}

func (o *outline) keep(b byte) {
	if o.depth <= outlineDepth && len(o.data) < maxOutlineBytes {
		o.data = append(o.data, b)
	}
}
