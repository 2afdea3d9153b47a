package core

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// CheckVersions fails with [journal.ErrNewer] if a payload starts a run, or moves it to, a
// version that this release does not have. It reads nothing else, since the rest may be in a
// form that only that version knows.
func CheckVersions(payload []byte) error {
	var entry struct {
		Input struct {
			Semantics semantics.Version `json:"semantics"`
			Origin    struct {
				Format    int               `json:"format"`
				Semantics semantics.Version `json:"semantics"`
			} `json:"origin"`
		} `json:"input"`
	}
	if json.Unmarshal(payload, &entry) != nil {
		return nil
	}
	in := entry.Input
	return checkVersions(in.Origin.Format, max(in.Semantics, in.Origin.Semantics))
}

func (in *Input) checkVersions() error {
	if in.Origin != nil {
		return checkVersions(in.Origin.Format, in.Origin.Semantics)
	}
	return checkVersions(0, in.Semantics)
}

func checkVersions(format int, version semantics.Version) error {
	switch {
	case format > journal.Format:
		return fmt.Errorf("%w (journal format %d, where this one knows up to %d); upgrade pawl", journal.ErrNewer, format, journal.Format)
	case version > semantics.Present:
		return fmt.Errorf("%w (semantics %d, where this one knows up to %d); upgrade pawl", journal.ErrNewer, version, semantics.Present)
	}
	return nil
}
