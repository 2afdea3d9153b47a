package runner

import (
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A run that was approved against staging must not go on against production. So it pins the
// variables of its tools that are no secret, and only a process with the same values drives it.

// digestPrefix starts a pin whose value can't be recorded.
const digestPrefix = "hidden:"

// pinVariables gives [core.Origin.Pinned] for a run of m that starts in this process.
func (r *Runner) pinVariables(m *machine.Machine) map[string]*string {
	var pins map[string]*string
	for _, name := range m.PublicVariables() {
		if pins == nil {
			pins = map[string]*string{}
		}
		pins[name] = r.pin(name, r.Host.secretsFor(m))
	}
	return pins
}

// pin gives a variable's value, or nil if it is not set. A value that holds a secret gives its
// digest: with the secret only hidden, two different addresses could look the same.
func (r *Runner) pin(name string, secrets *secret.Set) *string {
	v, set := r.Host.LookupEnv(name)
	if !set {
		return nil
	}
	address, err := url.Parse(strings.TrimSpace(v))
	if err == nil && address.User != nil || secrets.Text(v) != v || !utf8.ValidString(v) {
		v = r.pinDigest(v)
	}
	return &v
}

func (r *Runner) pinDigest(v string) string {
	return digestPrefix + r.keyedDigest(hex.EncodeToString([]byte(v)), "pinned").String()
}

// checkPinned names the first variable that is not here as it was when a run started.
func (r *Runner) checkPinned(m *machine.Machine, o *core.Origin) error {
	for _, name := range slices.Sorted(maps.Keys(o.Pinned)) {
		was := o.Pinned[name]
		is, set := r.Host.LookupEnv(name)
		if was == nil && !set || was != nil && set && (*was == is || *was == r.pinDigest(is)) {
			continue
		}
		return badInput("the run %s is left alone: %s was %s when it started, and here it is %s; go on with it where the value is the same",
			o.Run, name, describePin(was), describePin(r.pin(name, r.Host.secretsFor(m))))
	}
	return nil
}

func describePin(pin *string) string {
	switch {
	case pin == nil:
		return "not set"
	case strings.HasPrefix(*pin, digestPrefix):
		return "a hidden value (" + (*pin)[max(len(*pin)-8, 0):] + ")"
	}
	return strconv.Quote(*pin)
}
