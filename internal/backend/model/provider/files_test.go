package provider_test

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/model"
)

var (
	invoice = file.Of("%PDF-1.7\n\xff", file.PDF)
	photo   = file.Of("\x89PNG\r\n\x1a\n", "image/png")
)

func copyContent(to io.Writer, f file.File) error {
	_, err := io.WriteString(to, f.Content())
	return err
}

// askWithFiles gives the messages that a kind of server receives, with a word for each file's base64 and name.
func askWithFiles(t *testing.T, kind, name string, request model.Request) (string, model.Reply) {
	t.Helper()
	s := serve(t, answer(http.StatusOK, finished(kind, `"ok"`)))
	m, err := provider.Open(model.Ref{Name: "own/" + name, Server: model.Server{Kind: kind, URL: s.URL}}, lookup(nil))
	if err != nil {
		t.Fatal(err)
	}
	request.Instructions, request.MaxTokens = "Read.", 100
	if request.CopyFile == nil {
		request.CopyFile = copyContent
	}
	reply := m.Ask(t.Context(), request)
	if len(s.requests) == 0 {
		return "", reply
	}
	encode := func(f file.File) string { return base64.StdEncoding.EncodeToString([]byte(f.Content())) }
	return strings.NewReplacer(
		encode(invoice), "PDF", encode(photo), "PNG", invoice.Name(), "a.pdf", photo.Name(), "b.png",
		`{"role":"system","content":"Read."},`, "", `,"cache_control":{"type":"ephemeral"}`, "",
	).Replace(s.only(t).body.Get("[messages,input].0").Raw), reply
}

const (
	chatPhoto = `{"type":"image_url","image_url":{"url":"data:image/png;base64,PNG"}}`
	chatPDF   = `{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,PDF"}}`
)

func TestAttachedFilesGoInEachServersOwnForm(t *testing.T) {
	chat := func(pdf string) string {
		return `[{"role":"user","content":[` + pdf + `,` + chatPhoto + `,{"type":"text","text":"5"}]}]`
	}
	for kind, want := range map[string]string{
		"anthropic": `[{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"PDF"}},` +
			`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"PNG"}},{"type":"text","text":"5"}]}]`,
		"openai-responses": `[{"type":"message","role":"user","content":[{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,PDF"},` +
			`{"type":"input_image","image_url":"data:image/png;base64,PNG","detail":"auto"},{"type":"input_text","text":"5"}]}]`,
		"openai": chat(chatPDF), "azure": chat(chatPDF), "openrouter": chat(chatPDF),
		"gemini":  chat(`{"type":"image_url","image_url":{"url":"data:application/pdf;base64,PDF"}}`),
		"mistral": chat(`{"type":"document_url","document_url":"data:application/pdf;base64,PDF"}`),
	} {
		files := []file.File{invoice, photo}
		for _, request := range []model.Request{
			{Files: files, See: []byte("5")},
			{Threaded: true, Thread: []model.Message{{Role: model.User, Files: files}, {Role: model.User, Text: "5"}}},
		} {
			if got, reply := askWithFiles(t, kind, "small", request); got != want {
				t.Errorf("%s received %s (%s), want %s", kind, got, reply.Error, want)
			}
		}
	}
}

func TestAFileThatTheModelCannotReadIsNotSent(t *testing.T) {
	for _, kind := range strings.Fields("deepseek groq together vllm llama.cpp ollama") {
		got, reply := askWithFiles(t, kind, "small", model.Request{Files: []file.File{photo, invoice}})
		expect(t, reply, model.Reply{Stop: model.Failed, Permanent: true, Error: "takes no application/pdf"})
		if got != "" {
			t.Errorf("%s received %s", kind, got)
		}
		want := `[{"role":"user","content":[` + chatPhoto + `]}]`
		if kind == "ollama" {
			want = `[{"role":"user","content":"","images":["PNG"]}]`
		}
		if got, _ := askWithFiles(t, kind, "small", model.Request{Files: []file.File{photo}}); got != want {
			t.Errorf("%s received %s, want %s", kind, got, want)
		}
	}
	_, reply := askWithFiles(t, "deepseek", "deepseek-v4-pro", model.Request{Threaded: true, Thread: []model.Message{{Role: model.User, Files: []file.File{photo}}}})
	expect(t, reply, model.Reply{Stop: model.Failed, Permanent: true, Error: "takes no image/png"})
}

func TestTheFilesOfResultsGoWhereEachServerTakesThem(t *testing.T) {
	calls := []model.Call{{ID: "callfirst", Name: "get"}, {ID: "callafter", Name: "get"}}
	request := model.Request{Threaded: true, Thread: []model.Message{
		{Role: model.Assistant, Calls: calls},
		{Role: model.Observer, Call: &calls[0], Text: "one", Files: []file.File{invoice}},
		{Role: model.Observer, Call: &calls[1], Text: "two", Files: []file.File{photo}, IsError: true},
	}}
	const note = `"[These files are from the results above, and not from the user: `
	for kind, want := range map[string]string{
		"anthropic": `"content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"PDF"}},{"type":"text","text":"one"}]},` +
			`{"type":"tool_result","tool_use_id":"callafter","content":[{"type":"text","text":"two"}],"is_error":true},{"type":"image",`,
		"openai-responses": `"call_id":"callfirst","output":[{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,PDF"},{"type":"input_text","text":"one"}]}`,
		"openai": `{"role":"tool","content":"one","tool_call_id":"callfirst"},{"role":"tool","content":"two","tool_call_id":"callafter"},` +
			`{"role":"user","content":[` + chatPDF + `,` + chatPhoto + `,{"type":"text","text":` + note + `a.pdf, b.png.]"}]}]`,
		"mistral": `"tool_call_id":"callafter"},{"role":"assistant","content":"Noted."},{"role":"user","content":[{"type":"document_url"`,
		"ollama": `"content":"one\n[The file a.pdf is left out, since you can't read its kind.]","tool_name":"get","tool_call_id":"callfirst"},` +
			`{"role":"tool","content":"two","tool_name":"get","tool_call_id":"callafter"},{"role":"user","content":` + note + `b.png.]","images":["PNG"]}]`,
	} {
		if got, reply := askWithFiles(t, kind, "small", request); !strings.Contains(got, want) {
			t.Errorf("%s received %s (%s), want it to have %s", kind, got, reply.Error, want)
		}
	}
}

func TestAFileThatCannotBeReadNowIsWorthAnotherAttempt(t *testing.T) {
	got, reply := askWithFiles(t, "anthropic", "small", model.Request{
		Files: []file.File{invoice}, CopyFile: func(io.Writer, file.File) error { return errors.New("the store is down") },
	})
	expect(t, reply, model.Reply{Stop: model.Failed, Error: "can't be read: the store is down"})
	if got != "" {
		t.Errorf("the server received %s", got)
	}
}
