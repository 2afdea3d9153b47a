package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

const (
	maxFaultsShown = 5
	maxFaultChars  = 200
)

// unknownFault stands for any complaint of the library's that has no words here.
const unknownFault = "does not fit"

// Violation says how a value does not fit. Its message enters records, so the
// same value and schema always give the same words, and none of them are the library's.
type Violation struct {
	// Path leads to the first part that does not fit.
	Path    []string
	message string
	faults  []fault
}

func (v *Violation) Error() string { return v.message }

// Spares reports whether every fault lies within a property, and none within one of these.
func (v *Violation) Spares(properties []string) bool {
	return len(v.faults) > 0 && !slices.ContainsFunc(v.faults, func(f fault) bool {
		return len(f.path) == 0 || slices.Contains(properties, f.path[0])
	})
}

type fault struct {
	path    []string
	message string
}

func violation(err error) *Violation {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return &Violation{message: unknownFault}
	}
	faults := gather(root, nil)
	slices.SortFunc(faults, func(a, b fault) int {
		return cmp.Or(slices.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	faults = slices.CompactFunc(faults, func(a, b fault) bool { return a.message == b.message && slices.Equal(a.path, b.path) })
	var parts []string
	for _, f := range faults[:min(len(faults), maxFaultsShown)] {
		where := ""
		if len(f.path) > 0 {
			where = text.Clip(strings.Join(f.path, "."), maxFaultChars) + ": "
		}
		parts = append(parts, where+text.Clip(f.message, maxFaultChars))
	}
	if more := len(faults) - maxFaultsShown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return &Violation{Path: faults[0].path, message: strings.Join(parts, "; "), faults: faults}
}

func gather(e *jsonschema.ValidationError, faults []fault) []fault {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		if len(e.Causes) > 0 {
			for _, cause := range e.Causes {
				faults = gather(cause, faults)
			}
			return faults
		}
	case *kind.PropertyNames:
		// The library does not copy this path, and overwrites all past its third step as it
		// goes on to other keys, in no fixed order.
		return append(faults, fault{e.InstanceLocation[:min(len(e.InstanceLocation), 3)], describe(e.ErrorKind)})
	}
	return append(faults, fault{e.InstanceLocation, describe(e.ErrorKind)})
}

func describe(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Required:
		return "lacks " + quoted(k.Missing)
	case *kind.AdditionalProperties:
		return "may not have " + quoted(k.Properties)
	case *kind.Enum:
		return fmt.Sprintf("%s is not one of %s", shown(k.Got), shown(k.Want))
	case *kind.Const:
		return fmt.Sprintf("%s is not %s", shown(k.Got), shown(k.Want))
	case *kind.Pattern:
		return fmt.Sprintf("%s does not match %s", shown(k.Got), k.Want)
	case *kind.Format:
		return fmt.Sprintf("%s is not a valid %s", shown(k.Got), k.Want)
	case *kind.Minimum:
		return bound("at least", k.Want, k.Got)
	case *kind.Maximum:
		return bound("at most", k.Want, k.Got)
	case *kind.ExclusiveMinimum:
		return bound("more than", k.Want, k.Got)
	case *kind.ExclusiveMaximum:
		return bound("less than", k.Want, k.Got)
	case *kind.MultipleOf:
		return bound("a multiple of", k.Want, k.Got)
	case *kind.AnyOf:
		return "fits none of the schemas under anyOf"
	case *kind.OneOf:
		if len(k.Subschemas) < 2 {
			return "fits none of the schemas under oneOf"
		}
		return fmt.Sprintf("fits both schema %d and schema %d under oneOf, and must fit only one", k.Subschemas[0], k.Subschemas[1])
	case *kind.Not:
		return "fits the schema under not"
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.MinLength:
		return count("at least", k.Want, "character", k.Got)
	case *kind.MaxLength:
		return count("at most", k.Want, "character", k.Got)
	case *kind.MinItems:
		return count("at least", k.Want, "item", k.Got)
	case *kind.MaxItems:
		return count("at most", k.Want, "item", k.Got)
	case *kind.MinProperties:
		return count("at least", k.Want, "key", k.Got)
	case *kind.MaxProperties:
		return count("at most", k.Want, "key", k.Got)
	case *kind.Contains:
		return "has no item that fits the schema under contains"
	case *kind.MinContains:
		return count("at least", k.Want, "item", len(k.Got)) + ", fitting the schema under contains"
	case *kind.MaxContains:
		return count("at most", k.Want, "item", len(k.Got)) + ", fitting the schema under contains"
	case *kind.AdditionalItems:
		return fmt.Sprintf("has %s too many", text.Count(k.Count, "item"))
	case *kind.UniqueItems:
		return fmt.Sprintf("items %d and %d are the same, and all must differ", k.Duplicates[0], k.Duplicates[1])
	case *kind.PropertyNames:
		return fmt.Sprintf("the key %s does not fit the schema under propertyNames", shown(k.Property))
	case *kind.DependentRequired:
		return fmt.Sprintf("has %s, and so must have %s", shown(k.Prop), quoted(k.Missing))
	case *kind.Dependency:
		return fmt.Sprintf("has %s, and so must have %s", shown(k.Prop), quoted(k.Missing))
	case *kind.RefCycle:
		return "can't be checked, as the schema's references form a cycle"
	}
	return unknownFault
}

func count(relation string, want int, noun string, got int) string {
	return fmt.Sprintf("must have %s %s, not %d", relation, text.Count(want, noun), got)
}

func quoted(names []string) string {
	return strings.Trim(value.Text(slices.Sorted(slices.Values(names))), "[]")
}

func shown(v any) string { return text.Clip(string(value.Canonical(fromLibrary(v))), maxFaultChars/2) }

func bound(relation string, want, got *big.Rat) string {
	digits := func(r *big.Rat) string {
		n, _ := r.FloatPrec()
		return r.FloatString(n)
	}
	return fmt.Sprintf("must be %s %s, not %s", relation, digits(want), digits(got))
}
