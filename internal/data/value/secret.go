package value

import (
	"slices"
	"strings"
)

const secretMarkStart, secretMarkEnd = "[secret ", "]"

// SecretMark is the text that stands where the value of a secret variable was hidden.
func SecretMark(variable string) string { return secretMarkStart + variable + secretMarkEnd }

// MarkedSecret gives the first of the variables whose [SecretMark] is in text, or "".
func MarkedSecret(text string, variables []string) string {
	if !strings.Contains(text, secretMarkStart) {
		return ""
	}
	i := slices.IndexFunc(variables, func(name string) bool { return strings.Contains(text, SecretMark(name)) })
	if i < 0 {
		return ""
	}
	return variables[i]
}
