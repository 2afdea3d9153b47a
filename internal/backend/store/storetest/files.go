package storetest

import (
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/journal"
)

// sampleFile has several parts, and bytes that no text could hold.
func sampleFile(mark string) file.File {
	return file.Of("%PDF-"+strings.Repeat(mark+"\x00\xff", 1_200_000/(len(mark)+2)), file.PDF)
}

var (
	uploadedAt = time.UnixMilli(1_800_000_000_000)
	lapsesAt   = uploadedAt.Add(time.Hour)
)

func (f *fixture) hold(holder journal.Holder, held file.File) {
	f.Helper()
	f.ok(f.store.HoldFile(f.Context(), holder, held, lapsesAt))
}

func (f *fixture) hasFile(want file.File) {
	f.Helper()
	var got strings.Builder
	f.ok(journal.CopyFile(f.Context(), &got, f.store, want.Reference()))
	f.equal("whether the bytes are the same", got.String() == want.Content(), true)
}

func (f *fixture) lacksFile(gone file.File) {
	f.Helper()
	for number := range gone.Parts() {
		_, err := f.store.FilePart(f.Context(), gone.Digest, number)
		f.is(err, journal.ErrNotFound)
	}
}

var fileTests = []test{
	{"an upload is its uploader's alone, until it lapses", func(f *fixture) {
		scan := sampleFile("scan")
		f.hold(journal.Holder{Uploader: "ada"}, scan)
		f.hold(journal.Holder{Run: "grace"}, scan.Reference())
		f.hasFile(scan)
		got, err := f.connect().Upload(f.Context(), "ada", scan.Digest, uploadedAt)
		f.ok(err)
		f.equal("the reference", got, scan.Reference())
		for uploader, at := range map[string]time.Time{"grace": uploadedAt, "": uploadedAt, "ada": lapsesAt} {
			_, err := f.store.Upload(f.Context(), uploader, scan.Digest, at)
			f.is(err, journal.ErrNotFound)
		}
	}},
	{"a bare reference stores nothing", func(f *fixture) {
		f.is(f.store.HoldFile(f.Context(), journal.Holder{Run: "a"}, sampleFile("a").Reference(), lapsesAt), journal.ErrNotFound)
	}},
	{"processes store one file at once", func(f *fixture) {
		scan, errs := sampleFile("scan"), make([]error, 4)
		var storing sync.WaitGroup
		for i := range errs {
			store := f.connect()
			storing.Go(func() { errs[i] = store.HoldFile(f.Context(), journal.Holder{Uploader: "ada"}, scan, lapsesAt) })
		}
		storing.Wait()
		f.equal("the errors", errs, make([]error, 4))
		f.hasFile(scan)
	}},
	{"a sweep drops what no run holds", func(f *fixture) {
		used, unused, renewed, orphan := sampleFile("used"), sampleFile("unused"), sampleFile("renewed"), sampleFile("orphan")
		for _, uploaded := range []file.File{used, unused, renewed} {
			f.hold(journal.Holder{Uploader: "ada"}, uploaded)
		}
		f.ok(f.store.HoldFile(f.Context(), journal.Holder{Uploader: "ada"}, renewed, lapsesAt.Add(time.Hour)))
		f.hold(journal.Holder{Run: "a"}, used.Reference())
		f.hold(journal.Holder{Run: "never-made"}, orphan)
		f.add(about("a", "ada", ""), "{}")
		f.ok(f.store.SweepFiles(f.Context(), lapsesAt.Add(-time.Millisecond)))
		f.hasFile(unused)
		f.ok(f.store.SweepFiles(f.Context(), lapsesAt))
		f.hasFile(renewed)
		f.lacksFile(unused)
		f.lacksFile(orphan)
		f.ok(f.store.SweepFiles(f.Context(), lapsesAt.AddDate(1, 0, 0)))
		f.hasFile(used)
		f.lacksFile(renewed)
	}},
	{"an erasure drops a file with the last run that holds it", func(f *fixture) {
		own, shared := sampleFile("own"), sampleFile("shared")
		f.add(about("a", "ada", ""), "{}")
		f.add(about("g", "grace", ""), "{}")
		f.hold(journal.Holder{Uploader: "clerk"}, own)
		f.hold(journal.Holder{Run: "a"}, own)
		f.hold(journal.Holder{Run: "a"}, shared)
		f.hold(journal.Holder{Run: "g"}, shared)
		f.erase("ada")
		f.lacksFile(own)
		f.hasFile(shared)
		_, err := f.store.Upload(f.Context(), "clerk", own.Digest, uploadedAt)
		f.is(err, journal.ErrNotFound)
		f.is(f.store.HoldFile(f.Context(), journal.Holder{Run: "a"}, own, lapsesAt), journal.ErrErased)
		f.lacksFile(own)
		f.erase("grace")
		f.lacksFile(shared)
	}},
}
