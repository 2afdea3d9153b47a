package expr

import (
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/pawl/pawl/internal/data/zone"
)

// withPinnedZones keeps getHours and its kin from the host's time zone files. It gives get
// a time that has been moved by the named zone's offset, to be read in UTC.
func withPinnedZones(get func(...ref.Val) ref.Val) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val {
		at, isTime := args[0].(types.Timestamp)
		name, isText := args[1].(types.String)
		if !isTime || !isText || strings.Contains(string(name), ":") {
			return get(args...)
		}
		location, err := zone.Load(string(name))
		if err != nil {
			return errorf("%v", err)
		}
		_, seconds := at.In(location).Zone()
		return get(types.Timestamp{Time: at.Time.Add(time.Duration(seconds) * time.Second)}, types.String("UTC"))
	}
}

// withFixedOffset makes a parsed timestamp keep the offset that was written. Go gives it the
// host's zone if that has the same offset, and adding to it could then cross into summer time.
func withFixedOffset(parse func(...ref.Val) ref.Val) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val {
		result := parse(args...)
		at, ok := result.(types.Timestamp)
		if !ok || at.Location() == time.UTC {
			return result
		}
		_, seconds := at.Zone()
		return types.Timestamp{Time: at.In(time.FixedZone("", seconds))}
	}
}
