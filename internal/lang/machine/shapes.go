package machine

import (
	"cmp"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

var (
	aString  = schema.Of(schema.String)
	anInt    = schema.Of(schema.Integer)
	anObject = schema.Of(schema.Object)

	principalShape = schema.ObjectOf(shapes{"id": aString, "roles": schema.ArrayOf(aString)})
)

type shapes = map[string]*schema.Shape

// shapes types the names that every expression reads.
func (l *loader) shapes() shapes {
	data, visits, signals := shapes{}, shapes{}, shapes{}
	for _, s := range l.m.Order {
		visits[s.Name] = anInt
		if earlier, saved := data[s.Save]; saved {
			data[s.Save] = schema.Join(earlier, l.resultShape(s))
		} else if s.Save != "" {
			data[s.Save] = l.resultShape(s)
		}
	}
	for name, v := range l.m.Data {
		data[name] = v.Schema.Shape()
	}
	for name, payload := range l.m.Signals {
		signals[name] = schema.ArrayOf(payload.Shape())
	}
	all := shapes{
		"input":     l.m.Input.Shape(),
		"data":      schema.ObjectOf(data),
		"last":      l.lastShape(nil),
		"calls":     callsShape(l.semantics),
		"signals":   schema.ObjectOf(signals),
		"visits":    schema.ObjectOf(visits),
		"now":       schema.Of(schema.Timestamp),
		"principal": principalShape,
	}
	if !l.semantics.FirstLanguage() {
		all[expr.Tainted] = schema.Of(schema.Boolean)
	}
	return all
}

func callsShape(version semantics.Version) *schema.Shape {
	call := shapes{"tool": aString, "args": anObject, "status": aString, "result": nil}
	if !version.FirstLanguage() {
		call["at"] = schema.Of(schema.Timestamp)
	}
	return schema.ArrayOf(schema.ObjectOf(call))
}

func (l *loader) lastShape(result *schema.Shape) *schema.Shape {
	proposed := schema.ObjectOf(shapes{"tool": aString, "args": nil})
	last := shapes{"outcome": aString, "result": result, "error": aString, "calls": schema.ArrayOf(proposed)}
	if !l.semantics.FirstLanguage() {
		last["response"] = schema.ObjectOf(shapes{"status": anInt, "body": nil})
		last["denial"] = denialShape
	}
	return schema.ObjectOf(last)
}

// resultShape is the shape of what a state's work gives.
func (l *loader) resultShape(s *State) *schema.Shape {
	results := shapes{}
	for _, call := range s.Calls {
		results[call.Name] = nil
		if call.Tool != nil {
			results[call.Name] = call.Tool.Result.Shape()
		}
	}
	switch {
	case s.Work == Ask && s.Question.OutputJSON == nil:
		return aString
	case s.Work == Ask:
		return s.Question.Output.Shape()
	case s.Work == Listen:
		return nil
	case s.Work == Act:
		return schema.ArrayOf(nil)
	case s.Work == Call && s.Each != nil:
		return schema.ArrayOf(results[""])
	case s.Work == Call:
		return results[""]
	case s.Work == Parallel:
		return schema.ObjectOf(results)
	case s.Work == Approve:
		approval := shapes{"approvers": schema.ArrayOf(aString)}
		if len(s.Calls) > 0 && s.Calls[0].Tool != nil && s.Calls[0].Tool.Amendable {
			approval["args"] = cmp.Or(s.Calls[0].Tool.Args.Shape(), anObject)
		}
		return schema.ObjectOf(approval)
	}
	return l.m.Signals[s.Signal].Shape()
}
