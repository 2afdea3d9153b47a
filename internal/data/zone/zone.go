// Package zone gives time zones from data in the binary, and never from the host.
//
// Recorded decisions depend on the data, so it is part of the semantics. Newer data needs a
// new version of them, with this file kept for the records of the earlier ones.
package zone

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/data/text"
)

// packed is release 2025c of the IANA Time Zone Database, which is in the public domain. It
// is the file lib/time/zoneinfo.zip of Go 1.26, compressed with `gzip -9n`.
//
//go:embed zoneinfo.zip.gz
var packed []byte

// zones has a loader for each name. The data is unpacked when the first zone is asked for.
var zones = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	archive, err := unpack()
	if err != nil {
		panic(fmt.Sprintf("zone: %v", err))
	}
	loaders := map[string]func() (*time.Location, error){}
	for _, file := range archive.File {
		loaders[file.Name] = sync.OnceValues(func() (*time.Location, error) {
			data, err := fs.ReadFile(archive, file.Name)
			if err != nil {
				return nil, err
			}
			return time.LoadLocationFromTZData(file.Name, data)
		})
	}
	return loaders
})

func unpack() (*zip.Reader, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(unpacked)
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

// Load gives the zone with an IANA name, such as Europe/Paris. The empty name is UTC. Its
// errors are in pawl's own words, and so may be recorded.
func Load(name string) (*time.Location, error) {
	switch name {
	case "", "UTC":
		return time.UTC, nil
	case "Local":
		return nil, errors.New("the time zone Local depends on the host; name a zone")
	}
	load := zones()[name]
	if load == nil {
		return nil, fmt.Errorf("unknown time zone %q; give a name such as Europe/Paris", text.Clip(name, 60))
	}
	return load()
}
