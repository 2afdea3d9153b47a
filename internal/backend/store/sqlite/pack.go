package sqlite

import (
	"encoding/binary"
	"slices"
)

// Half of a small record is phrases that every record has. In the columns kinds and
// payload, each of these is one control byte, which canonical JSON never holds. The
// text of users and models stays as it is, where a search of the file can find it.
//
// The list is part of the file's format: phrase i is the byte i+1.
var phrases = [...]string{
	`{"events":[{"kind":"outcome","outcome":"succeeded"},{`,
	`{"events":[{`,
	`"kind":"settle","last":true,"outcome":"succeeded","status":"succeeded"},{`,
	`"kind":"outcome","outcome":"succeeded"},{`,
	`"kind":"append","last":true,"name":"`,
	`"kind":"set","last":true,"name":"`,
	`"kind":"enter","reason":"next","state":"`,
	`"kind":"enter","reason":"otherwise","state":"`,
	`"kind":"enter","reason":"`,
	`"kind":"admit","tool":"`,
	`"kind":"dispatch"`,
	`"kind":"ask"`,
	`"kind":"end","status":"succeeded"`,
	`"kind":"reply","reply":{"stop":"done","text":"`,
	`"kind":"result","result":{"end":"answered","value":`,
	`"kind":"start","origin":{"definition":"`,
	`"kind":"`,
	`"},{`,
	`","state":"`,
	`}],"input":{"at":`,
	`,"attempt":1,"id":"`,
	`"id":"`,
	`"args":{`,
	`","usage":{"input":`,
	`reply outcome `,
	`result settle `,
	`outcome `,
	`append `,
	`enter `,
	`admit dispatch`,
}

// escape is put before a byte that stands for itself, though it is a phrase's or this one.
const escape = byte(len(phrases) + 1)

// payloadPhrases is how many are for payloads. The rest are plain words, for kinds alone.
const payloadPhrases = 24

var payloadPacker, kindsPacker = newPacker(0, payloadPhrases), newPacker(payloadPhrases, len(phrases))

type packer struct {
	// codes has, for each byte, those of the phrases whose third it is, as most share their first.
	// The first that fits is used.
	codes [256][]byte
	// stops marks the bytes that begin a phrase or need an escape.
	stops [256]bool
}

func newPacker(from, to int) *packer {
	var p packer
	for b := byte(1); b <= escape; b++ {
		p.stops[b] = true
	}
	for i := from; i < to; i++ {
		third := phrases[i][2]
		p.codes[third], p.stops[phrases[i][0]] = append(p.codes[third], byte(i+1)), true
	}
	return &p
}

func (p *packer) pack(text []byte) []byte {
	if len(text) == 0 {
		return text
	}
	packed, from := make([]byte, 0, len(text)), 0
	for i := 0; i < len(text); i++ {
		skip := slices.IndexFunc(text[i:], func(b byte) bool { return p.stops[b] })
		if skip < 0 {
			break
		}
		if i += skip; text[i] <= escape {
			packed, from = append(append(packed, text[from:i]...), escape), i
		}
		for _, code := range p.codes[text[min(i+2, len(text)-1)]] {
			if phrase := phrases[code-1]; len(text)-i >= len(phrase) && string(text[i:i+len(phrase)]) == phrase {
				packed, from = append(append(packed, text[from:i]...), code), i+len(phrase)
				i = from - 1
				break
			}
		}
	}
	return append(packed, text[from:]...)
}

func pack(payload []byte) []byte { return payloadPacker.pack(payload) }

// Unpack gives what the kinds or the payload of a row of records stands for.
func Unpack(packed []byte) []byte {
	if len(packed) == 0 {
		return slices.Clone(packed)
	}
	text, from := make([]byte, 0, len(packed)+min(8*len(packed), 400)), 0
	for i := 0; i < len(packed); i++ {
		for i+8 < len(packed) && !hasControlByte(binary.LittleEndian.Uint64(packed[i:])) {
			i += 8
		}
		if b := packed[i]; b == escape {
			text, from = append(text, packed[from:i]...), i+1
			i++
		} else if b != 0 && b < escape {
			text, from = append(append(text, packed[from:i]...), phrases[b-1]...), i+1
		}
	}
	return append(text, packed[from:]...)
}

// hasControlByte reports whether any of eight bytes is under 32, as every phrase's and the escape are.
func hasControlByte(eight uint64) bool {
	const ones = 0x0101010101010101
	return (eight-32*ones)&^eight&(128*ones) != 0
}
