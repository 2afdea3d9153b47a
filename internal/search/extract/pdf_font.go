package extract

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/encoding/charmap"
)

// font says what text each code stands for, and how wide its glyph is.
type font struct {
	codeBytes int
	texts     map[int]string
	// fallback decodes the codes that the font's ToUnicode map lacks. It may be nil.
	fallback pdf.TextEncoding
	// The widths are in units of the font's size.
	widths       map[int]float64
	defaultWidth float64
}

func newFont(dictionary pdf.Value) *font {
	f := &font{codeBytes: 1, texts: map[int]string{}, widths: map[int]float64{}, defaultWidth: 0.5}
	composite := dictionary.Key("Subtype").Name() == "Type0"
	if composite {
		f.codeBytes = 2
		f.readCompositeWidths(dictionary.Key("DescendantFonts").Index(0))
	} else {
		f.readSimpleWidths(dictionary)
	}
	switch {
	case dictionary.Key("ToUnicode").Kind() == pdf.Stream:
		f.readToUnicode(dictionary)
	case composite && strings.Contains(dictionary.Key("Encoding").Name(), "-UCS2-"):
		f.fallback = utf16Encoding{}
	}
	if !composite {
		f.fallback = (&pdf.Font{V: dictionary}).Encoder()
	}
	return f
}

func (f *font) readSimpleWidths(dictionary pdf.Value) {
	unit := 0.001
	if own := dictionary.Key("FontMatrix"); own.Len() > 0 {
		unit = own.Index(0).Float64()
	}
	first, widths := int(dictionary.Key("FirstChar").Int64()), dictionary.Key("Widths")
	for i := range widths.Len() {
		f.widths[first+i] = widths.Index(i).Float64() * unit
	}
}

// readCompositeWidths reads entries of two forms: "first [widths]" and "first last width".
func (f *font) readCompositeWidths(descendant pdf.Value) {
	f.defaultWidth = 1
	if given := descendant.Key("DW"); !given.IsNull() {
		f.defaultWidth = given.Float64() / 1000
	}
	for entries, i := descendant.Key("W"), 0; i+1 < entries.Len(); i += 2 {
		first, next := int(entries.Index(i).Int64()), entries.Index(i+1)
		for n := range next.Len() {
			f.widths[first+n] = next.Index(n).Float64() / 1000
		}
		if next.Kind() != pdf.Array {
			for code := max(first, 0); code <= min(int(next.Int64()), math.MaxUint16); code++ {
				f.widths[code] = entries.Index(i+2).Float64() / 1000
			}
			i++
		}
	}
}

func (f *font) readToUnicode(dictionary pdf.Value) {
	pdf.Interpret(dictionary.Key("ToUnicode"), func(stack *pdf.Stack, operator string) {
		for operator == "endbfchar" && stack.Len() >= 2 {
			text, code := stack.Pop(), stack.Pop()
			f.texts[codeNumber(code.RawString())] = utf16Encoding{}.Decode(text.RawString())
		}
		for operator == "endbfrange" && stack.Len() >= 3 {
			text, last, first := stack.Pop(), codeNumber(stack.Pop().RawString()), codeNumber(stack.Pop().RawString())
			for code := first; code <= min(last, math.MaxUint16); code++ {
				// A range has a list of texts, or one text whose last character counts up.
				f.texts[code] = utf16Encoding{}.Decode(text.Index(code - first).RawString())
				if runes := []rune(utf16Encoding{}.Decode(text.RawString())); len(runes) > 0 {
					runes[len(runes)-1] += rune(code - first)
					f.texts[code] = string(runes)
				}
			}
		}
		for stack.Len() > 0 {
			stack.Pop()
		}
		if operator == "findresource" {
			stack.Push(dictionary) // The map goes on to "begin" what it found, and any dictionary will do.
		}
	})
}

func codeNumber(code string) (n int) {
	for _, b := range []byte(code[:min(len(code), 3)]) {
		n = n<<8 | int(b)
	}
	return n
}

type utf16Encoding struct{}

func (utf16Encoding) Decode(raw string) string {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = binary.BigEndian.Uint16([]byte(raw[2*i:]))
	}
	return string(utf16.Decode(units))
}

// text reports false for a code that stands for no known character.
func (f *font) text(code string) (string, bool) {
	text, mapped := f.texts[codeNumber(code)]
	if !mapped && f.fallback != nil {
		text, mapped = f.fallback.Decode(code), true
		// The library takes a code that an encoding leaves as it was for Latin-1.
		if len(code) == 1 && text == string(rune(code[0])) {
			text = string(charmap.Windows1252.DecodeByte(code[0]))
		}
		f.texts[codeNumber(code)] = text
	}
	return text, mapped && !strings.ContainsFunc(text, func(r rune) bool {
		return r == unicode.ReplacementChar || unicode.Is(unicode.Co, r) || unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}

func (f *font) width(code string) float64 {
	if width, known := f.widths[codeNumber(code)]; known {
		return width
	}
	return f.defaultWidth
}
