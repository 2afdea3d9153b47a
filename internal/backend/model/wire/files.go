package wire

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/model"
)

// Encoded is a file as a string in a request. Its bytes are read only as the request is written.
type Encoded struct {
	prefix   string
	file     file.File
	copyFile func(io.Writer, file.File) error
}

// Base64 gives one of a request's files in base64.
func Base64(request model.Request, f file.File) *Encoded { return &Encoded{"", f, request.CopyFile} }

// DataURL gives one of a request's files as a data URL.
func DataURL(request model.Request, f file.File) *Encoded {
	return &Encoded{"data:" + f.MediaType + ";base64,", f, request.CopyFile}
}

// unreadFile is a failure of the store, which another attempt may not meet.
type unreadFile struct{ error }

// AppendText implements [encoding.TextAppender].
func (e *Encoded) AppendText(b []byte) ([]byte, error) {
	const roomForTheRest = 1 << 20 // of the request, so that it seldom has to be moved
	out := bytes.NewBuffer(slices.Grow(b, base64.StdEncoding.EncodedLen(int(e.file.Size))+roomForTheRest))
	out.WriteString(e.prefix)
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	if err := e.copyFile(encoder, e.file); err != nil {
		return b, unreadFile{fmt.Errorf("the file %s can't be read: %w", e.file.Name(), err)}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// FitFiles gives a model that asks m with each file where the endpoint takes it. A request fails unsent
// if its state attaches a file that the model can't read, since the reply would be a guess.
// Such a file in a call's result is replaced by a note, so that the thread can go on.
func (e Endpoint) FitFiles(m model.Model, resultsHoldFiles bool) model.Model {
	return fileFitter{e, m, resultsHoldFiles}
}

type fileFitter struct {
	Endpoint
	model.Model
	resultsHoldFiles bool
}

func (e fileFitter) Ask(ctx context.Context, request model.Request) model.Reply {
	attached, inResults := slices.Clip(request.Files), false
	for _, m := range request.Thread {
		if m.Role == model.User {
			attached = append(attached, m.Files...)
		} else if len(m.Files) > 0 {
			inResults = true
		}
	}
	if i := slices.IndexFunc(attached, e.cannotRead); i >= 0 {
		return model.Reply{Stop: model.Failed, Permanent: true, Error: fmt.Sprintf(
			"the model %s at %s takes no %s, so nothing was sent; name a model that does", e.Name, e.Server.URL.Host, attached[i].MediaType)}
	}
	if inResults {
		request.Thread = e.fitResults(request.Thread)
	}
	return e.Model.Ask(ctx, request)
}

func (e Endpoint) cannotRead(f file.File) bool {
	if f.MediaType == file.PDF {
		return e.Has(dialect.NoPDFs)
	}
	return e.Has(dialect.NoImages)
}

// fitResults moves the files that results can't hold to one user message, after the last result of their reply.
func (e fileFitter) fitResults(thread []model.Message) (fitted []model.Message) {
	var moved []file.File
	for i, m := range thread {
		if m.Role != model.Observer {
			fitted = append(fitted, m)
			continue
		}
		files := m.Files
		m.Files = nil
		for _, f := range files {
			switch {
			case e.cannotRead(f):
				m.Text += "\n[The file " + f.Name() + " is left out, since you can't read its kind.]"
			case e.resultsHoldFiles && !m.IsError: // Anthropic takes only text in an error.
				m.Files = append(m.Files, f)
			default:
				moved = append(moved, f)
			}
		}
		fitted = append(fitted, m)
		if moved != nil && (i+1 == len(thread) || thread[i+1].Role != model.Observer) {
			fitted, moved = append(fitted, resultFiles(moved)), nil
		}
	}
	return fitted
}

func resultFiles(files []file.File) model.Message {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name()
	}
	return model.Message{Role: model.User, Files: files, Text: "[These files are from the results above, and not from the user: " + strings.Join(names, ", ") + ".]"}
}
