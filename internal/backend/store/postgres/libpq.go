package postgres

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

// unsupported has libpq's parameters that the driver lacks, each with the values that ask for nothing.
var unsupported = map[string][]string{
	"channel_binding": {"disable", "prefer"}, "gssencmode": {"disable", "prefer"}, "gssdelegation": {"0"}, "load_balance_hosts": {"disable"},
	"sslcompression": {"0"}, "sslcertmode": {"allow"}, "ssl_min_protocol_version": {"TLSv1", "TLSv1.1", "TLSv1.2"}, "ssl_max_protocol_version": {"TLSv1.3"},
	"gsslib": nil, "hostaddr": nil, "replication": nil, "require_auth": nil, "requirepeer": nil, "requiressl": nil, "sslcrl": nil, "sslcrldir": nil,
}

// takeLibpqParameters handles those that the driver would send to the server, which knows none of them.
func takeLibpqParameters(config *pgx.ConnConfig) error {
	params := config.RuntimeParams
	params["application_name"] = cmp.Or(params["application_name"], params["fallback_application_name"], "pawl")
	delete(params, "fallback_application_name")
	for name, harmless := range unsupported {
		if given, set := params[name]; set && !slices.Contains(harmless, given) {
			return fmt.Errorf("the parameter %s of its URL is not supported; leave it out", name)
		}
		delete(params, name)
	}
	// As in libpq, 0 leaves a setting at its default, except that it turns keepalives off.
	numbers := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for name := range numbers {
		given, set := params[name]
		if !set {
			continue
		}
		number, err := strconv.ParseUint(given, 10, 16)
		if err != nil {
			return fmt.Errorf("the parameter %s of its URL is a whole number", name)
		}
		numbers[name] = int(number)
		delete(params, name)
	}
	dialer := &net.Dialer{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable: numbers["keepalives"] != 0, Count: numbers["keepalives_count"],
		Idle: time.Duration(numbers["keepalives_idle"]) * time.Second, Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
	}}
	config.DialFunc = dialer.DialContext
	return nil
}
