package expr

import (
	"math/big"
	"regexp"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
)

const defaultPlaces = 6

// formatClause matches a clause of format's layout, with its places and its verb.
var formatClause = regexp.MustCompile(`%(?:\.(\d+))?(.)`)

// withExactNumbers makes CEL's format exact, which would otherwise go through doubles. Each
// number is written here, and handed to CEL as text.
func withExactNumbers(format operation) operation {
	return func(args ...ref.Val) ref.Val {
		layout, isText := args[0].(types.String)
		list, isList := args[1].(traits.Lister)
		if !isText || !isList {
			return format(args...)
		}
		items, used := elements(list), 0
		rewritten := formatClause.ReplaceAllStringFunc(string(layout), func(clause string) string {
			if clause == "%%" || used == len(items) {
				return clause
			}
			clause, items[used] = formatItem(clause, items[used])
			used++
			return clause
		})
		for _, item := range items {
			if types.IsError(item) {
				return item
			}
		}
		return format(types.String(rewritten), types.NewRefValList(adapter{}, items))
	}
}

// formatItem gives the clause and the item that CEL is to format in place of these.
func formatItem(clause string, item ref.Val) (string, ref.Val) {
	parts := formatClause.FindStringSubmatch(clause)
	places, verb := defaultPlaces, parts[2]
	if parts[1] != "" {
		places, _ = strconv.Atoi(parts[1]) // too many digits give the greatest int
	}
	_, isDecimal := item.(decimal)
	switch {
	case verb == "s", verb == "d" && isNumber(item):
		return "%s", decimalsAsText(item)
	case verb == "f" && isNumber(item):
		return "%s", fixed(item, types.Int(places))
	case verb == "e" && isNumber(item) && places <= maxPlaces:
		return "%s", scientific(item, places)
	case isDecimal:
		return clause, errorf("%s can't format the number %s", clause, value.Plain(item.Value()))
	}
	return clause, item
}

func scientific(number ref.Val, places int) ref.Val {
	var rounded apd.Decimal
	_, _ = decimalContext(uint32(places)+1).Round(&rounded, toAPD(number)) // a number within the limit can't overflow
	// With four bits for each digit, printing gives back the digits that are left.
	f, _, _ := big.ParseFloat(rounded.String(), 10, 4*maxPlaces+64, big.ToNearestEven)
	return types.String(f.Text('e', places))
}

// decimalsAsText gives v with each decimal in it replaced by its text.
func decimalsAsText(v ref.Val) ref.Val {
	switch v := v.(type) {
	case decimal:
		return v.ConvertToType(types.StringType)
	case traits.Lister:
		items := elements(v)
		for i, item := range items {
			items[i] = decimalsAsText(item)
		}
		return types.NewRefValList(adapter{}, items)
	case traits.Mapper:
		entries := map[ref.Val]ref.Val{}
		for _, key := range elements(v) {
			entries[decimalsAsText(key)] = decimalsAsText(v.Get(key))
		}
		return types.NewRefValMap(adapter{}, entries)
	}
	return v
}
