package footprint

import (
	"slices"
	"strings"
)

// options are a command's arguments, read as getopt would. In this file, a set of flags is
// written as one string with spaces between them.
type options struct {
	flags    []flag
	operands []string
	// afterDashes is how many operands came after `--`.
	afterDashes int
}

type flag struct{ name, value string }

// parse reads flags wherever they stand. valued are those that take a value.
func parse(args []string, valued string) options { return parseOptions(args, valued, false) }

// parseLeading takes all from the first operand on for operands.
func parseLeading(args []string, valued string) options { return parseOptions(args, valued, true) }

func parseOptions(args []string, valued string, leading bool) (o options) {
	next := func() (value string) {
		if len(args) > 0 {
			value, args = args[0], args[1:]
		}
		return value
	}
	for len(args) > 0 {
		arg := next()
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			o.operands, o.afterDashes = append(o.operands, args...), len(args)
			return o
		case len(arg) < 2 || arg[0] != '-':
			if o.operands = append(o.operands, arg); leading {
				o.operands = append(o.operands, args...)
				return o
			}
		case arg[1] == '-' || len(name) > 2 && among(name, valued):
			if !joined && among(name, valued) {
				value = next()
			}
			o.flags = append(o.flags, flag{name, value})
		default:
			for rest := arg[1:]; rest != ""; {
				f := flag{name: "-" + rest[:1]}
				if rest = rest[1:]; among(f.name, valued) {
					if f.value, rest = rest, ""; f.value == "" {
						f.value = next()
					}
				}
				o.flags = append(o.flags, f)
			}
		}
	}
	return o
}

// among reports whether a word is one of some words that have spaces between them.
func among(word, words string) bool {
	for candidate := range strings.FieldsSeq(words) {
		if candidate == word {
			return true
		}
	}
	return false
}

// has reports whether one of some flags was given.
func (o options) has(flags string) bool { return len(o.values(flags)) > 0 }

// mayHave also counts the start of a long flag, which many programs take for the whole.
func (o options) mayHave(flags string) bool {
	return o.has(flags) || slices.ContainsFunc(o.flags, func(f flag) bool { return len(f.name) > 3 && strings.Contains(" "+flags, " "+f.name) })
}

func (o options) values(flags string) (values []string) {
	for _, f := range o.flags {
		if among(f.name, flags) {
			values = append(values, f.value)
		}
	}
	return values
}

// operand gives "" if there are too few.
func (o options) operand(i int) string {
	if i < len(o.operands) {
		return o.operands[i]
	}
	return ""
}

// from gives the operands from one on.
func (o options) from(i int) []string { return o.operands[min(i, len(o.operands)):] }

// each does something with every word.
func each(words []string, do func(string)) {
	for _, word := range words {
		do(word)
	}
}

// orHere gives the working folder in place of no paths.
func orHere(words []string) []string {
	if len(words) == 0 {
		return []string{"."}
	}
	return words
}
