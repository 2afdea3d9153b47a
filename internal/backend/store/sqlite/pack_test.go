package sqlite

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

func TestAnyBytesUnpackAsTheyWere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text string
		for range r.IntN(6) {
			phrase := phrases[r.IntN(len(phrases))]
			text += []string{phrase, phrase[:r.IntN(len(phrase))], string(rune(r.IntN(40))), "\xff"}[r.IntN(4)]
		}
		if got := Unpack(pack([]byte(text))); string(got) != text {
			t.Fatalf("%q comes back as %q", text, got)
		}
	}
}

// FuzzPack holds that any bytes come back as they were, and that a damaged row can be read.
func FuzzPack(f *testing.F) {
	f.Add(strings.Join(phrases[:], "\x1f\x01\x00"))
	f.Add("\x1f")
	f.Fuzz(func(t *testing.T, text string) {
		for _, packed := range []string{string(pack([]byte(text))), string(kindsPacker.pack([]byte(text)))} {
			if got := Unpack([]byte(packed)); string(got) != text {
				t.Errorf("%q comes back as %q", text, got)
			}
		}
		Unpack([]byte(text))
	})
}

func TestAStepPacksToItsOwnWords(t *testing.T) {
	const step = `{"events":[{"kind":"outcome","outcome":"succeeded"},{"kind":"append","last":true,"name":"notes"},` +
		`{"kind":"enter","reason":"next","state":"write"},{"kind":"ask"}],"input":{"at":1,"kind":"reply","reply":{"stop":"done","text":"enter it"}}}`
	if got, want := string(pack([]byte(step))), "\x01\x05notes\x12\x07write\x12\x0c\x141,\x0eenter it\"}}}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Every store that exists is read with this very list.
func TestThePhrasesNeverChange(t *testing.T) {
	if got := value.Sum("", []byte(strings.Join(phrases[:], "\n"))).String(); got != "89af8c448728b52c335bfef3983f8345ad9dd796f30a1b7996c079bf6cc90583" {
		t.Errorf("their digest is %s", got)
	}
}
