package schema

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/effect/model"
)

// Limits on a tool's schema as sent. Past them it allows any value.
const (
	maxToolInlinedBytes = 64 << 10
	maxToolDepth        = 20
)

var (
	typeNames   = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	annotations = []string{"title", "description", "default"}
	// argumentName is what Anthropic accepts as a property of the root.
	argumentName = lazy.Regexp(`^[A-Za-z0-9_.-]{1,64}$`)
	// beforeConst matches the drafts in which "const" means nothing.
	beforeConst = lazy.Regexp(`draft-0[0-4]`)
)

// Tool gives a tool's description and schema in a form that every provider takes
// outside its strict mode. Whatever its draft, the schema becomes one of 2020-12
// with an object at its root and no references, which allows all the arguments
// that the full one does. If it says less, the description ends with the full one.
func Tool(tool model.Tool) (description string, args jsontext.Value) { return new(widener).run(tool) }

// PlainTool is [Tool] for a server that takes only plain schemas.
func PlainTool(tool model.Tool) (description string, args jsontext.Value) {
	return (&widener{plain: true}).run(tool)
}

func (w *widener) run(tool model.Tool) (description string, args jsontext.Value) {
	w.root = gjson.ParseBytes(tool.Args)
	w.noConst = beforeConst().MatchString(w.root.Get("$schema").Str)
	w.rebased = changesReferenceBase(w.root)
	args, _ = json.Marshal(w.widen(w.root, 0), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if !w.lossy {
		return tool.Description, args
	}
	return strings.TrimSpace(tool.Description + "\n\nThe arguments must fit this JSON Schema:\n" + string(tool.Args)), args
}

type widener struct {
	root             gjson.Result
	noConst, rebased bool
	following        []string // the references being inlined
	inlinedBytes     int
	plain, lossy     bool
}

// changesReferenceBase reports whether anything below v may change what a reference points to.
func changesReferenceBase(v gjson.Result) bool {
	for _, child := range v.ForEach {
		if child.Type != gjson.JSON {
			continue
		}
		if id := child.Get(`[$id,id].0`); id.Type == gjson.String && !strings.HasPrefix(id.Str, "#") || changesReferenceBase(child) {
			return true
		}
	}
	return false
}

// widen rewrites a schema. The root has depth 0.
func (w *widener) widen(schema gjson.Result, depth int) object {
	if depth > maxToolDepth || schema.Type == gjson.False {
		w.lossy, schema = true, gjson.Result{}
	}
	var keywords map[string]gjson.Result
	if schema.IsObject() {
		keywords = schema.Map()
	}
	out, used := w.compound(keywords, depth)
	if used == nil {
		out, used = w.simple(keywords, depth)
	}
	for _, keyword := range annotations {
		if v := keywords[keyword]; v.Type == gjson.String || keyword == "default" && v.Exists() {
			out = slices.DeleteFunc(out, func(m member) bool { return m.name == keyword })
			out.add(keyword, verbatim(v))
		}
	}
	for keyword := range keywords {
		w.lossy = w.lossy || !slices.Contains(used, keyword) && !slices.Contains(annotations, keyword) && !slices.Contains(ignoredKeywords, keyword)
	}
	if w.plain {
		return out.plain(&w.lossy)
	}
	return out
}

// compound rewrites a schema that stands for others, and lists the keywords that
// it used. What lies beside a reference is left out, as old drafts ignore it.
func (w *widener) compound(keywords map[string]gjson.Result, depth int) (out object, used []string) {
	if ref := keywords["$ref"]; ref.Exists() {
		return w.inline(ref.Str, depth), []string{"$ref"}
	}
	if describesContents(keywords) {
		return nil, nil
	}
	if all := keywords["allOf"].Array(); len(all) == 1 && !leavesTypeToParent(all[0]) {
		return w.widen(all[0], depth), []string{"allOf"}
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		if listed := keywords[union].Array(); depth > 0 && len(listed) > 0 && !slices.ContainsFunc(listed, leavesTypeToParent) {
			var branches []object
			for _, branch := range listed {
				branches = append(branches, w.widen(branch, depth+1))
			}
			return object{{"anyOf", branches}}, []string{union}
		}
	}
	return nil, nil
}

func (w *widener) inline(ref string, depth int) object {
	target := resolve(w.root, ref)
	if !target.Exists() || w.rebased || w.inlinedBytes > maxToolInlinedBytes || slices.Contains(w.following, ref) {
		w.lossy = true
		return w.widen(gjson.Result{}, depth)
	}
	w.inlinedBytes += len(target.Raw)
	w.following = append(w.following, ref)
	defer func() { w.following = w.following[:len(w.following)-1] }()
	return w.widen(target, depth)
}

// simple rewrites a schema that spells itself out, and lists the keywords that it used.
func (w *widener) simple(keywords map[string]gjson.Result, depth int) (out object, used []string) {
	kinds := names(keywords["type"])
	if depth == 0 {
		kinds = []string{"object"}
	} else if len(kinds) != len(keywords["type"].Array()) || slices.ContainsFunc(kinds, func(k string) bool { return !slices.Contains(typeNames, k) }) {
		kinds = nil
	}
	switch {
	case len(kinds) == 1:
		out, used = object{{"type", kinds[0]}}, []string{"type"}
	case len(kinds) > 1:
		out, used = object{{"type", kinds}}, []string{"type"}
	}
	if only, listed := keywords["const"], keywords["enum"]; depth > 0 && only.Exists() && !w.noConst {
		out.add("enum", []jsontext.Value{verbatim(only)})
		used = append(used, "const")
	} else if depth > 0 && listed.IsArray() && len(listed.Array()) > 0 {
		out.add("enum", verbatimAll(listed.Array()))
		used = append(used, "enum")
	}
	if slices.Contains(kinds, "object") || keywords["properties"].Exists() {
		w.object(&out, keywords, depth)
		used = append(used, "properties", "required", "additionalProperties")
	}
	if slices.Contains(kinds, "array") {
		// OpenAI refuses an array without items.
		items := keywords["items"]
		if items.IsArray() || keywords["prefixItems"].Exists() {
			items = gjson.Result{}
		} else {
			used = append(used, "items")
		}
		out.add("items", w.widen(items, depth+1))
	}
	for _, keyword := range bounds {
		if v := keywords[keyword]; v.Type == gjson.Number && Bounds(keyword, v.Num) {
			out.add(keyword, verbatim(v))
			used = append(used, keyword)
		}
	}
	return out, used
}

func (w *widener) object(out *object, keywords map[string]gjson.Result, depth int) {
	// open says that some property is allowed by more than what is sent.
	open := keywords["patternProperties"].Exists()
	properties := object{}
	for name, property := range keywords["properties"].ForEach {
		switch {
		case property.Type == gjson.False:
			w.lossy = true
		case depth == 0 && !argumentName().MatchString(name.Str):
			w.lossy, open = true, true
		default:
			properties.add(name.Str, w.widen(property, depth+1))
		}
	}
	out.add("properties", properties)
	required := names(keywords["required"])
	if required != nil {
		out.add("required", required)
	}
	// Local servers take a missing additionalProperties for false.
	others, declared := keywords["additionalProperties"], keywords["properties"].Map()
	needsOthers := len(properties) == 0 || slices.ContainsFunc(required, func(name string) bool { return !declared[name].Exists() }) ||
		slices.ContainsFunc(conditions, func(keyword string) bool { return mayNameUndeclared(declared, keyword, keywords[keyword]) })
	switch {
	case open, others.Type == gjson.True, !others.Exists() && needsOthers:
		out.add("additionalProperties", true)
	case others.Type == gjson.False:
		out.add("additionalProperties", false)
	case others.IsObject():
		out.add("additionalProperties", w.widen(others, depth+1))
	}
}

// names lists the distinct strings in v, which may be a single one.
func names(v gjson.Result) []string {
	var list []string
	seen := map[string]bool{}
	for _, name := range v.Array() {
		if name.Type == gjson.String && !seen[name.Str] {
			seen[name.Str] = true
			list = append(list, name.Str)
		}
	}
	return list
}
