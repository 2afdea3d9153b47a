package draft

import (
	"net/url"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

// A client's file does not say which of its values are secrets. A variable or a header is taken
// for one unless it is plainly a setting. Not all are, since pawl hides a secret in every
// result, and would then hide the name of a folder or a region too.

var (
	secretName  = lazy.Regexp(`(?i)key|token|secret|pass|pwd|auth|cred|cookie|session|private|dsn|webhook|(^|[_-])(pat|pin|pw|sig|code)($|[_-])`)
	settingName = lazy.Regexp(`(?i)(^|[_-])(env|environment|stage|profile|branch|namespace|zone|language|level|mode|region|tz|timezone|lang|locale|host|port|format|model|version|transport|timeout|type|accept|agent)$`)
	placeName   = lazy.Regexp(`(?i)(^|[_-])(path|file|dir|directory|folder|root|home)$`)

	switchOrCount = lazy.Regexp(`(?i)^(|true|false|yes|no|on|off|\d{1,5})$`)
	commonWord    = lazy.Regexp(`(?i)^(production|development|staging|testing|sandbox|default|localhost|enabled|disabled)$`)
	filePath      = lazy.Regexp(`^(~?/|\.\.?[/\\]|[A-Za-z]:[/\\])`)
	// tokenLike has a prefix that services give their keys, or is a long run of letters and digits.
	tokenLike = lazy.Regexp(`\b(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|ntn|pat)[-_][A-Za-z0-9_-]{12,}|[A-Za-z0-9]{24,}`)
	// tokenInPath is a step of a URL's path that is too long and too mixed for a word, as a webhook's is.
	tokenInPath = lazy.Regexp(`/[A-Za-z]{12,}\d[A-Za-z\d]{3,}|/(\d+[A-Za-z]+|[A-Za-z]+\d+){3}[A-Za-z\d]{6,}`)
	scheme      = lazy.Regexp(`(?i)^(Bearer|Basic|Token) +`)
	// assignment is the start of NAME=VALUE, --name=VALUE or a header.
	assignment = lazy.Regexp(`(?i)^[\w-]+(=|: *((Bearer|Basic|Token) +)?)`)
)

// isSetting reports whether a named value may be written in a machine.
func isSetting(name, text string) bool {
	switch {
	case text == "", placeName().MatchString(name) && filePath().MatchString(text):
		return true
	case secretName().MatchString(name), tokenLike().MatchString(text):
		return false
	case strings.Contains(text, "://"):
		return !urlHoldsSecret(text)
	}
	return switchOrCount().MatchString(text) || commonWord().MatchString(text) || filePath().MatchString(text) || settingName().MatchString(name) || placeName().MatchString(name)
}

func urlHoldsSecret(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || tokenLike().MatchString(u.Path+"?"+u.RawQuery) || tokenInPath().MatchString(u.Path) {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(u.Opaque+"&"+u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }), func(pair string) bool {
		name, _, isPair := strings.Cut(pair, "=")
		return isPair && secretName().MatchString(name)
	})
}

// splitArgument parts a word of a command, which follows previous, from the secret at its
// end. An argument is taken for a secret only where something says that it is one.
func splitArgument(previous, word string) (plain, secret string) {
	name := assignment().FindString(word)
	if strings.HasPrefix(word[len(name):], "//") { // It is a URL's scheme.
		name = ""
	}
	text := word[len(name):]
	flag := strings.HasPrefix(previous, "-") && !strings.HasPrefix(previous, "--no-") && !strings.Contains(previous, "=") && !strings.HasPrefix(word, "-")
	named := secretName().MatchString(name) || flag && secretName().MatchString(previous)
	switch {
	case switchOrCount().MatchString(text), filePath().MatchString(text):
	case named, strings.Contains(text, "://") && urlHoldsSecret(text), tokenLike().MatchString(text) && !strings.Contains(text, "/"):
		return name, text
	}
	return word, ""
}
