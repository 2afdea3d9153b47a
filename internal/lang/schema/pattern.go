package schema

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// JSON Schema's patterns are ECMAScript's. Each is translated into Go's syntax, and most then
// run in linear time. What Go lacks becomes a group with a telling name, for a [backtracker].
// The libraries for ECMAScript are bounded by the clock, so a replay could decide otherwise.

const (
	spaces    = `\x20\xa0\x{1680}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}\x{2000}-\x{200a}\t-\r`
	nonSpaces = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

var (
	// patternToken takes one part of a pattern from outside a class, and classToken one from within.
	patternToken = regexp.MustCompile(`(?s)^(?:` + escapeToken + `|\[\^?(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|P?<\w+>|[a-z-]*[:)]))?|\{\d+(?:,\d*)?\}\??|.)`)
	classToken   = regexp.MustCompile(`(?s)` + escapeToken + `|.`)

	lookarounds    = map[string]string{"(?=": "ahead", "(?!": "notAhead", "(?<=": "behind", "(?<!": "notBehind"}
	propertyPrefix = strings.NewReplacer("General_Category=", "", "gc=", "", "Script=", "", "sc=", "")
)

const escapeToken = `\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|u[[:xdigit:]]{4}|[ux]\{[[:xdigit:]]+\}|x[[:xdigit:]]{2}|` +
	`c[A-Za-z]|[pP]\{[^}]*\}|k<\w+>|[1-9]\d*|.)`

// compileECMAScript is the library's engine for ECMAScript's patterns.
func compileECMAScript(pattern string) (jsonschema.Regexp, error) {
	plain := translate(pattern, false)
	if !plain.needsBacktracking {
		if linear, err := regexp.Compile(string(plain.out)); err == nil {
			return &matcher{pattern, linear.MatchString}, nil
		}
	}
	// Go also refuses a count over 1,000.
	tree, err := parseForBacktracking(string(translate(pattern, true).out))
	if err != nil {
		return nil, err
	}
	return &matcher{pattern, func(text string) bool { return search(tree, text) }}, nil
}

// compileEither reads a pattern in a machine. One that Go accepts has Go's meaning.
func compileEither(pattern string) (jsonschema.Regexp, error) {
	linear, err := regexp.Compile(pattern)
	if err == nil {
		return linear, nil
	}
	if other, otherErr := compileECMAScript(pattern); otherErr == nil {
		return other, nil
	}
	return nil, err
}

type matcher struct {
	pattern string
	matches func(string) bool
}

func (m *matcher) String() string               { return m.pattern }
func (m *matcher) MatchString(text string) bool { return m.matches(text) }

// translation is a pattern in Go's syntax.
type translation struct {
	out               []byte
	needsBacktracking bool
	// groups counts the capturing groups so far, and named has the numbers of those with names.
	groups int
	named  map[string]int
}

// translate writes each count, such as {2,5}, as a named group if wrapCounts is set.
func translate(pattern string, wrapCounts bool) *translation {
	t := &translation{named: map[string]int{}}
	dotTakesAll := strings.Contains(pattern, "(?s")
	// atom is where the latest thing that can be repeated starts, and open is where each open group does.
	var atom int
	var open []int
	for pattern != "" {
		token, start := patternToken.FindString(pattern), len(t.out)
		pattern = pattern[len(token):]
		switch {
		case token == ")" && len(open) > 0:
			start, open = open[len(open)-1], open[:len(open)-1]
		case token[0] == '(' && !strings.HasSuffix(token, ")"):
			open, token = append(open, start), t.group(token)
		case token[0] == '[' && len(token) > 1:
			token = class(token)
		case token[0] == '\\' && len(token) > 1:
			token = t.escape(token)
		case token == "." && !dotTakesAll:
			token = `[^\n\r\x{2028}\x{2029}]`
		case token[0] == '{' && len(token) > 1 && wrapCounts:
			least, most, isRange := strings.Cut(strings.Trim(token, "{}?"), ",")
			if !isRange {
				most = least
			}
			token = fmt.Sprintf("(?P<count_%s_%s>%s)", least, most, t.out[atom:])
			start, t.out = atom, t.out[:atom]
		}
		atom, t.out = start, append(t.out, token...)
	}
	return t
}

func (t *translation) group(token string) string {
	if kind := lookarounds[token]; kind != "" {
		t.needsBacktracking = true
		return "(?P<" + kind + ">"
	} else if strings.HasSuffix(token, ":") {
		return token
	}
	t.groups++
	if _, name, isNamed := strings.Cut(token, "<"); isNamed {
		t.named[name] = t.groups
	}
	return fmt.Sprintf("(?P<group_%d>", t.groups)
}

// escape translates an escape outside a class.
func (t *translation) escape(token string) string {
	number, _ := strconv.Atoi(token[1:])
	switch number = cmp.Or(number, t.named[strings.TrimPrefix(token, `\k<`)]); {
	case number > 0:
		t.needsBacktracking = true
		return fmt.Sprintf("(?P<same_%d>)", number)
	case token == `\s`, token == `\S`:
		return "[" + classEscape(token) + "]"
	case token == `\b`, token == `\B`, token == `\A`:
		return token
	case token == `\z`, token == `\Z`: // These and \A come from servers in Python and Rust.
		return `\z`
	}
	return classEscape(token)
}

func class(token string) string {
	switch token {
	case "[]":
		return `[^\x00-\x{10ffff}]`
	case "[^]":
		return `[\x00-\x{10ffff}]`
	}
	return "[" + classToken.ReplaceAllStringFunc(token[1:], func(part string) string {
		if part == "[" {
			return `\[`
		} else if part[0] == '\\' {
			return classEscape(part)
		}
		return part
	})
}

// classEscape translates an escape that stands for a character, or for a set of them.
func classEscape(token string) string {
	character := []rune(token)[1]
	switch long := len(token) > 2; {
	case character == 's':
		return spaces
	case character == 'S':
		return nonSpaces
	case strings.ContainsRune("dDwWfnrtv0", character):
		return token
	case long && (character == 'p' || character == 'P'):
		return propertyPrefix.Replace(token)
	case character == 'b':
		character = '\b'
	case long && character == 'c':
		character = rune(token[2] % 32)
	case long && (character == 'u' || character == 'x'):
		first, second, isPair := strings.Cut(strings.Trim(token[2:], "{}"), `\u`)
		character = hexadecimal(first)
		if isPair {
			character = utf16.DecodeRune(character, hexadecimal(second))
		}
	}
	return fmt.Sprintf(`\x{%x}`, character)
}

func hexadecimal(digits string) rune {
	code, _ := strconv.ParseInt(digits, 16, 32) // Too large a code gives one that Go's parser refuses.
	return rune(code)
}
