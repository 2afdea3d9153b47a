// Package dialect says what a request to one model on one server may hold. The differences
// are data, in one table. Replies need none: each of their known shapes is read from any server.
package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/effect/model"
)

// Trait is a set of ways in which a server differs from the plainest compatible one.
type Trait uint

// The traits.
const (
	// CompletionTokens says that the limit is max_completion_tokens. Reasoning models refuse
	// max_tokens there, and other servers ignore its successor.
	CompletionTokens Trait = 1 << iota
	// SchemaBesideTools says that an output schema leaves room for calls. Other servers hold
	// the whole reply to it, or refuse the pair.
	SchemaBesideTools
	// ReportsCutOff says that a reply which reaches its limit is always reported as cut off.
	ReportsCutOff
	// JSONModeOnly says that it takes no output schema, and can only be asked for some object.
	JSONModeOnly
	// PlainSchemas says that it takes only the part of JSON Schema that OpenAPI 3.0 has.
	PlainSchemas
	// ShortIDs says that a call's id must be nine letters or digits.
	ShortIDs
	// ReplyAfterResults says that a user message may not follow a call's result.
	ReplyAfterResults
	// SignedCalls says that a reply's first call must come back with a signature.
	SignedCalls
	// NoReasoningBack says that it refuses the reasoning that it wrote.
	NoReasoningBack
	// ReasoningAlwaysBack says that it refuses a reply with no reasoning_content.
	ReasoningAlwaysBack
	// NoImages and NoPDFs say that it can't read such a file.
	NoImages
	NoPDFs
	// PDFsAsImages and PDFsAsDocuments say that a PDF goes in an image_url or a document_url part, and not in a file part.
	PDFsAsImages
	PDFsAsDocuments

	noTemperature
	noTemperatureWhileReasoning
	reasonsByDefault
	noToolsWhileReasoning

	likeOpenAI = CompletionTokens | SchemaBesideTools | ReportsCutOff
)

// noLevels is the levels of a model that refuses to be told any.
const noLevels = " "

type row struct {
	// kind, unless empty, is the kind of server that the row is for. hosts are the domains by
	// which that kind is known.
	kind, hosts string
	// models and except, unless empty, are patterns that the model's name must match, and must not.
	models, except string

	traits Trait
	// levels are the efforts that it accepts. on has the members that a request gains for one,
	// with LEVEL in its place, and off has those for no reasoning.
	levels, on, off string
}

func (r *row) matches(kind, name string) bool {
	return (r.kind == "" || r.kind == kind) && regexp.MustCompile(r.models).MatchString(name) &&
		(r.except == "" || !regexp.MustCompile(r.except).MatchString(name))
}

// Dialect is all that the table says of one model on one server.
type Dialect struct {
	traits  Trait
	levels  []string
	on, off string
}

// For gives the dialect of the model called name, on a server of one of [model.ServerKinds].
// One that is only said to speak an API of OpenAI's is looked up by its host.
func For(kind, host, name string) Dialect {
	responses := kind == "openai-responses"
	if strings.HasPrefix(kind, "openai") {
		kind = kindAt(strings.ToLower(host))
	}
	var d Dialect
	for i := range table {
		if r := &table[i]; r.matches(kind, name) {
			d.traits, d.on, d.off = d.traits|r.traits, cmp.Or(r.on, d.on), cmp.Or(r.off, d.off)
			if r.levels != "" {
				d.levels = strings.Fields(r.levels)
			}
		}
	}
	if responses || kind == "openrouter" { // OpenRouter itself speaks the Responses API to such a model.
		d.traits &^= noToolsWhileReasoning
	}
	return d
}

func kindAt(host string) string {
	for _, r := range table {
		for domain := range strings.FieldsSeq(r.hosts) {
			if strings.HasSuffix("."+host, "."+domain) {
				return r.kind
			}
		}
	}
	return ""
}

// Has reports whether the dialect has a trait.
func (d Dialect) Has(trait Trait) bool { return d.traits&trait != 0 }

// Level gives the effort to ask for: the least that the model accepts and that is not below the
// state's, or else its highest. It is empty if none is to be sent.
func (d Dialect) Level(request model.Request) (level string) {
	if request.Effort == "" && len(request.Tools) > 0 && d.Has(noToolsWhileReasoning) && slices.Contains(d.levels, model.NoEffort) {
		return model.NoEffort
	} else if request.Effort == "" {
		return ""
	}
	for _, level = range d.levels {
		if slices.Index(model.Efforts, level) >= slices.Index(model.Efforts, request.Effort) {
			break
		}
	}
	return level
}

// Reasoning gives an object with the members that ask for [Dialect.Level], or nil.
func (d Dialect) Reasoning(request model.Request) jsontext.Value {
	switch level := d.Level(request); level {
	case "":
		return nil
	case model.NoEffort:
		return jsontext.Value(d.off)
	default:
		return jsontext.Value(strings.ReplaceAll(d.on, "LEVEL", `"`+level+`"`))
	}
}

// Temperature gives the state's temperature, or nil if it has none or the model would refuse it.
func (d Dialect) Temperature(request model.Request) jsontext.Value {
	level := d.Level(request)
	reasons := level != model.NoEffort && (level != "" || d.Has(reasonsByDefault))
	if request.Temperature == "" || d.Has(noTemperature) || reasons && d.Has(noTemperatureWhileReasoning) {
		return nil
	}
	return jsontext.Value(request.Temperature)
}
