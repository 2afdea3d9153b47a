package expr

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// As text, "12000.00" comes before "5000.00". So text that is written like an amount has
// no order, except beside text with which the order of its characters is that of the amounts.

// amountForm matches a number with any separators, and with a currency on either side.
var amountForm = regexp.MustCompile(`^[\s(+-]*(\p{Sc}|[A-Z]{3} )?[\s+-]*[.,]?\d[\d.,'’_\s\p{Zs}]*([eE][-+]?\d+)?\s*(\p{Sc}|%|[A-Z]{3})?[\s)]*$`)

func isAmountText(v ref.Val) bool {
	s, isText := v.(types.String)
	return isText && len(s) <= value.MaxDigits && amountForm.MatchString(string(s))
}

// sameLayout reports whether two texts differ only in their digits, and have no minus sign,
// bracket or exponent that would change their order as amounts.
func sameLayout(a, b types.String) bool {
	if len(a) != len(b) {
		return false
	}
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	for i := range len(a) {
		isExponent := (a[i] == 'e' || a[i] == 'E') && i > 0 && isDigit(a[i-1])
		if a[i] == '-' || a[i] == '(' || isExponent || a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}

func amountsAsText(a, b types.String) ref.Val {
	return errorf("%q and %q are text, which is not in the order of amounts; convert each with decimal()",
		text.Clip(string(a), 40), text.Clip(string(b), 40))
}

func compare(operator string, a, b ref.Val) ref.Val {
	if isNumber(a) && isNumber(b) {
		return types.Bool(comparisons[operator](compareNumbers(a, b)))
	}
	x, textA := a.(types.String)
	y, textB := b.(types.String)
	orders := operator != operators.Equals && operator != operators.NotEquals
	if orders && isNumber(a) != isNumber(b) {
		return numberMismatch(operator, a, b)
	}
	if orders && textA && textB && (isAmountText(x) || isAmountText(y)) && !sameLayout(x, y) {
		return amountsAsText(x, y)
	}
	return celCompare(operator, a, b)
}

// sortList sorts its first argument by its last, which is the list itself or a key for each
// item. Items with equal keys keep their order.
func sortList(args ...ref.Val) ref.Val {
	list, isList := args[0].(traits.Lister)
	keyList, hasKeys := args[len(args)-1].(traits.Lister)
	switch {
	case !isList || !hasKeys:
		return errorf("only a list can be sorted")
	case sortCost(keyList) > maxCost:
		return tooCostly("sort")
	}
	keys := elements(keyList)
	if err := checkSortKeys(keys); err != nil {
		return err
	}
	order := make([]types.Int, len(keys))
	for i := range order {
		order[i] = types.Int(i)
	}
	slices.SortStableFunc(order, func(i, j types.Int) int {
		if isNumber(keys[i]) {
			return compareNumbers(keys[i], keys[j])
		}
		return int(keys[i].(traits.Comparer).Compare(keys[j]).(types.Int))
	})
	sorted := make([]ref.Val, len(order))
	for i, from := range order {
		sorted[i] = list.Get(from)
	}
	return types.NewRefValList(adapter{}, sorted)
}

// checkSortKeys gives an error unless all the keys can be put in one order.
func checkSortKeys(keys []ref.Val) ref.Val {
	var amount types.String
	for _, key := range keys {
		first, ordered := keys[0].(traits.Comparer)
		switch {
		case isNumber(key) && isNumber(keys[0]):
		case !ordered || key.Type() != keys[0].Type() || types.IsError(first.Compare(key)):
			return numberMismatch(operators.Less, keys[0], key)
		case !isAmountText(key):
		case amount == "":
			amount = key.(types.String)
		case !sameLayout(amount, key.(types.String)):
			return amountsAsText(amount, key.(types.String))
		}
	}
	return nil
}
