package value

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var anyJSON = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// Respell writes JSON text again without white space, with change applied to each key,
// string and number. It keeps their order and each number's digits, and a number that change
// alters becomes a string. What is not Unicode, such as a lone surrogate, becomes U+FFFD.
func Respell(data []byte, change func(string) string) ([]byte, error) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(data), anyJSON...), jsontext.NewEncoder(&out, anyJSON...)
	for first := true; first || decoder.StackDepth() > 0; first = false {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		if kind := token.Kind(); kind == '"' || kind == '0' {
			written := token.String()
			if changed := change(written); kind == '"' || changed != written {
				token = jsontext.String(changed)
			}
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, errors.New("more follows the JSON value")
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Mend is [Respell] with no other change. It returns what is not JSON as it is.
func Mend(data []byte) []byte {
	mended, err := Respell(data, func(s string) string { return s })
	if err != nil {
		return data
	}
	return mended
}
