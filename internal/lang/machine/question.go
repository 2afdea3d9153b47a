package machine

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	defaultInputChars   = 4_000_000
	defaultOutputTokens = 8192
	defaultResultChars  = 100_000
	// LeastResultChars is the shortest that a result is ever cut to.
	LeastResultChars = 200
)

func (l *loader) declareQuestion(s *State, n *node) {
	q := &Question{
		Instructions:    l.text(n.Get("ask"), "ask"),
		Model:           l.models(n.Get("model")),
		Effort:          l.word(n.Get("reasoning_effort"), "reasoning_effort", "", model.Efforts...),
		Temperature:     l.temperature(n.Get("temperature")),
		MaxInputChars:   l.count(n.Get("max_input_chars"), "max_input_chars", defaultInputChars, 1, maxCount),
		MaxResultChars:  l.count(n.Get("max_result_chars"), "max_result_chars", defaultResultChars, LeastResultChars, maxCount),
		MaxOutputTokens: l.count(n.Get("max_output_tokens"), "max_output_tokens", defaultOutputTokens, 1, maxCount),
	}
	s.Question = q
	l.declareOffer(s, n)
	if ask := n.Get("ask"); ask.Scalar == q.Instructions && strings.TrimSpace(q.Instructions) == "" {
		l.Addf(ask.Pos, "ask is empty; write the model's instructions")
	}
	output := n.Get("output")
	if choose := n.Get("choose"); choose != nil {
		output = l.withChoice(q, output, choose)
	}
	if output != nil {
		q.Output, q.OutputJSON = l.schema(output), output.JSON()
	}
	if q.Output.HasFiles() {
		l.Addf(output.Pos, "a model's reply can't hold a file; have it give a name or a number, and pick the file by that")
	}
}

// withChoice adds next_state to an output schema. It goes last, so that a model
// writes its reasons before its choice.
func (l *loader) withChoice(q *Question, output, choose *node) *node {
	scalar := func(v any) *node { return &node{Pos: choose.Pos, Scalar: v} }
	emptyMap := &node{Pos: choose.Pos, Kind: document.Map}
	enum := &node{Pos: choose.Pos, Kind: document.List}
	for _, item := range l.list(choose, "choose") {
		to := l.state(item)
		if to != nil && slices.Contains(q.Choose, to) {
			l.Addf(item.Pos, "choose lists %s twice; keep one", to.Name)
			continue
		}
		q.Choose = append(q.Choose, to)
		if to != nil {
			enum.Items = append(enum.Items, scalar(to.Name))
		}
	}
	if output == nil {
		output = emptyMap
	}
	if t := output.Get("type"); output.Kind != document.Map || t != nil && t.Scalar != "object" || output.Get("$ref") != nil {
		l.Addf(output.Pos, "with choose, output must be `type: object`, so that it can hold %s", ChoiceField)
		return output
	}
	properties := output.Get("properties")
	if properties == nil {
		properties = emptyMap
	}
	if own := properties.Get(ChoiceField); own != nil {
		l.Addf(own.Pos, "choose adds %s to output; remove this one", ChoiceField)
	}
	required := &node{Pos: choose.Pos, Kind: document.List}
	if given := output.Get("required"); given != nil {
		if given.Kind != document.List {
			return output
		}
		required.Items = slices.DeleteFunc(slices.Clone(given.Items), func(n *node) bool { return n.Scalar == ChoiceField })
	}
	required.Items = append(required.Items, scalar(ChoiceField))
	choice := emptyMap.With("type", scalar("string"))
	if len(enum.Items) > 0 {
		choice = choice.With("enum", enum)
	}
	return output.With("type", scalar("object")).With("required", required).With("properties", properties.With(ChoiceField, choice))
}
