// Floor makes each reply durable with one write and one sync, and does nothing else.
// Under the setting "overwrite" it goes round a file that is already written, with
// fdatasync, as a write-ahead log does. Otherwise it appends, with fsync.
package main

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/pawl/pawl/bench/internal/trial"
)

const logBytes = 4 << 20 // about what SQLite's log grows to between checkpoints

func main() { trial.Main(contend) }

func contend(_ context.Context, spec trial.Spec) (report trial.Report, err error) {
	file, err := os.Create("log")
	if err != nil {
		return report, err
	}
	defer file.Close()
	commit := func(reply string) (int, error) {
		n, err := file.WriteString(reply)
		return n, errors.Join(err, file.Sync())
	}
	if spec.Setting == "overwrite" {
		if err := fill(file); err != nil {
			return report, err
		}
		commit = func(reply string) (int, error) {
			n, err := file.WriteAt([]byte(reply), int64(report.Steps%(logBytes/trial.ReplyBytes)*trial.ReplyBytes))
			return n, errors.Join(err, syscall.Fdatasync(int(file.Fd())))
		}
	}
	report.Seconds, err = spec.Time(func() (written int, err error) {
		for _, reply := range spec.Replies {
			n, err := commit(reply)
			if err != nil {
				return written, err
			}
			written += n
			report.Steps++
		}
		return written, nil
	})
	return report, err
}

// fill writes a page at a time. One large write may be cached in large units, which
// makes each later sync slower.
func fill(file *os.File) error {
	page := make([]byte, os.Getpagesize())
	for range logBytes / len(page) {
		if _, err := file.Write(page); err != nil {
			return err
		}
	}
	return file.Sync()
}
