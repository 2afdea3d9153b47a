package extract

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"

	"github.com/pawl/pawl/internal/data/lazy"
)

// matrix is a PDF transformation: a, b, c, d, and then the offsets in x and y.
type matrix [6]float64

var identity = translation(0, 0)

func translation(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// graphicsState is what the operators q and Q save and restore.
type graphicsState struct {
	transform                               matrix
	font                                    *font
	size, leading, charSpacing, wordSpacing float64
	horizontalScale                         float64
}

// pageReader follows the operators that place text, and collects lines. The library's
// own text functions lose the spaces between words that are placed one by one, and the
// text of embedded forms.
type pageReader struct {
	graphicsState
	saved []graphicsState
	// cursor is where the next glyph goes, and lineStart is where its line began.
	cursor, lineStart matrix
	// fonts has each font that was read, by the text of its dictionary.
	fonts map[string]*font

	lines                      []line
	knownGlyphs, unknownGlyphs int
}

func (r *pageReader) readPage(page pdf.Page) {
	r.graphicsState, r.saved = graphicsState{transform: identity, horizontalScale: 1}, nil
	r.readStream(page.V.Key("Contents"), page.Resources())
}

func (r *pageReader) readStream(contents, resources pdf.Value) {
	fontsByName := map[string]*font{}
	pdf.Interpret(withoutImages(contents), func(stack *pdf.Stack, operator string) {
		// Operands that are missing read as zero.
		var operands [6]pdf.Value
		var numbers matrix
		for stack.Len() > 0 {
			operand := stack.Pop()
			if i := stack.Len(); i < len(operands) {
				operands[i], numbers[i] = operand, operand.Float64()
			}
		}
		switch name := operands[0].Name(); operator {
		case "Tf":
			if fontsByName[name] == nil {
				fontsByName[name] = r.loadFont(resources.Key("Font").Key(name))
			}
			r.font, r.size = fontsByName[name], numbers[1]
		case "Do":
			r.readForm(resources.Key("XObject").Key(name), resources)
		case "Tj":
			r.show(operands[0].RawString())
		case "'":
			r.nextLine(0, -r.leading)
			r.show(operands[0].RawString())
		case `"`:
			r.wordSpacing, r.charSpacing = numbers[0], numbers[1]
			r.nextLine(0, -r.leading)
			r.show(operands[2].RawString())
		case "TJ":
			for i := range operands[0].Len() {
				item := operands[0].Index(i) // It is text, or a distance to move back.
				r.show(item.RawString())
				r.advance(-item.Float64() / 1000 * r.size)
			}
		default:
			r.changeState(operator, numbers)
		}
	})
}

var inlineImage = lazy.Regexp(`(?s)\bBI\s*/.*?\bID\s.*?EI(?:\s|\z)`)

// withoutImages joins the streams of a page's contents, and drops their inline images,
// whose bytes the interpreter would take for operators. It reads only the streams of a
// file, so the result is wrapped in one.
func withoutImages(contents pdf.Value) pdf.Value {
	streams := []pdf.Value{contents}
	for i := range contents.Len() {
		streams = append(streams, contents.Index(i))
	}
	var joined bytes.Buffer
	for _, stream := range streams {
		if stream.Kind() != pdf.Stream {
			continue
		} else if _, err := joined.ReadFrom(stream.Reader()); err != nil {
			panic(err) // The parser reports every other fault of a file in the same way.
		}
		joined.WriteByte('\n')
	}
	operators := joined.Bytes()
	if bytes.Contains(operators, []byte("BI")) {
		operators = inlineImage().ReplaceAll(operators, nil)
	}
	file := fmt.Appendf(nil, "%%PDF-1.7\n1 0 obj\n<</Length %d>>\nstream\n%s\nendstream\nendobj\n", len(operators), operators)
	file = fmt.Appendf(file, "xref\n1 1\n0000000009 00000 n \ntrailer\n<</Size 2/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF", len(file))
	wrapped, err := pdf.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		panic(err)
	}
	return wrapped.Trailer().Key("Root")
}

func (r *pageReader) changeState(operator string, numbers matrix) {
	switch operator {
	case "q":
		r.saved = append(r.saved, r.graphicsState)
	case "Q":
		if last := len(r.saved) - 1; last >= 0 {
			r.graphicsState, r.saved = r.saved[last], r.saved[:last]
		}
	case "cm":
		r.transform = numbers.then(r.transform)
	case "BT":
		r.cursor, r.lineStart = identity, identity
	case "Tm":
		r.cursor, r.lineStart = numbers, numbers
	case "Td":
		r.nextLine(numbers[0], numbers[1])
	case "TD":
		r.leading = -numbers[1]
		r.nextLine(numbers[0], numbers[1])
	case "T*":
		r.nextLine(0, -r.leading)
	case "TL":
		r.leading = numbers[0]
	case "Tc":
		r.charSpacing = numbers[0]
	case "Tw":
		r.wordSpacing = numbers[0]
	case "Tz":
		r.horizontalScale = numbers[0] / 100
	}
}

func (r *pageReader) readForm(form, resources pdf.Value) {
	if form.Key("Subtype").Name() != "Form" {
		return
	}
	if own := form.Key("Resources"); !own.IsNull() {
		resources = own
	}
	before := r.graphicsState
	if given := form.Key("Matrix"); given.Len() == len(identity) {
		var m matrix
		for i := range m {
			m[i] = given.Index(i).Float64()
		}
		r.transform = m.then(r.transform)
	}
	r.readStream(form, resources)
	r.graphicsState = before
}

func (r *pageReader) loadFont(dictionary pdf.Value) *font {
	key := dictionary.String()
	if r.fonts[key] == nil {
		r.fonts[key] = newFont(dictionary)
	}
	return r.fonts[key]
}

func (r *pageReader) nextLine(x, y float64) {
	r.lineStart = translation(x, y).then(r.lineStart)
	r.cursor = r.lineStart
}

func (r *pageReader) advance(distance float64) {
	r.cursor = translation(distance*r.horizontalScale, 0).then(r.cursor)
}

func (r *pageReader) show(codes string) {
	for ; r.font != nil && len(codes) >= r.font.codeBytes; codes = codes[r.font.codeBytes:] {
		code := codes[:r.font.codeBytes]
		text, known := r.font.text(code)
		start := r.cursor.then(r.transform)
		r.advance(r.font.width(code) * r.size)
		if known {
			r.place(text, start, r.cursor.then(r.transform))
		} else {
			r.unknownGlyphs++
		}
		r.advance(r.charSpacing)
		if code == " " {
			r.advance(r.wordSpacing)
		}
	}
}

// place adds a glyph to the last line, after a space if there is a gap, or starts a line.
func (r *pageReader) place(text string, start, end matrix) {
	const wordGap = 0.15 // of the letters' size
	size := math.Abs(r.size) * math.Hypot(start[2], start[3])
	// Positions are measured along the baseline, so rotated pages read like upright ones.
	sin, cos := math.Sincos(math.Atan2(start[1], start[0]))
	left, right, y := start[4]*cos+start[5]*sin, end[4]*cos+end[5]*sin, start[5]*cos-start[4]*sin
	blank := strings.TrimSpace(text) == ""
	if !blank {
		r.knownGlyphs++
	}
	last := len(r.lines) - 1
	if last < 0 || math.Abs(y-r.lines[last].y) > 0.6*max(size, r.lines[last].size) {
		if !blank {
			r.lines = append(r.lines, line{[]byte(text), left, right, y, size})
		}
		return
	}
	l := &r.lines[last]
	apart := left-l.right > wordGap*size || l.right-left > 3*size
	if (blank || apart) && !bytes.HasSuffix(l.text, []byte(" ")) {
		l.text = append(l.text, ' ')
	}
	l.right = right
	if !blank {
		l.text, l.size = append(l.text, text...), max(l.size, size)
	}
}
