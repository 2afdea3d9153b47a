package secret

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// form is one way in which a secret is written.
type form struct {
	text string
	// tail is what follows text when nothing was encoded after the secret.
	tail string
	mark string
}

var withoutLineBreaks = strings.NewReplacer("\r", "", "\n", "")

func formsOf(secret string) []form {
	inHex := hex.EncodeToString([]byte(secret))
	forms := []form{
		{text: secret},
		{text: strings.ReplaceAll(secret, " ", "+")}, // as a query has it, once its %XX are undone
		{text: withoutLineBreaks.Replace(secret)},
		{text: inHex},
		{text: strings.ToUpper(inHex)},
	}
	// Base64 writes three bytes at a time, so a secret that follows other bytes,
	// as in a Basic header, has three forms. Each is the digits that depend on
	// the secret alone.
	const byteBits, digitBits = 8, 6
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			digits := encoding.EncodeToString(append(make([]byte, before), secret...))
			start := (before*byteBits + digitBits - 1) / digitBits
			end := max(start, (before+len(secret))*byteBits/digitBits)
			forms = append(forms, form{text: digits[start:end], tail: digits[end:]})
		}
	}
	return forms
}

func (f form) appendSpans(spans []span, text string) []span {
	for from := 0; ; {
		i := strings.Index(text[from:], f.text)
		if i < 0 {
			return spans
		}
		start := from + i
		from = start + len(f.text)
		for j := 0; j < len(f.tail) && from < len(text) && text[from] == f.tail[j]; j++ {
			from++
		}
		spans = append(spans, span{start, from, f.mark})
	}
}
