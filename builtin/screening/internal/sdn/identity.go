package sdn

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
)

// Agreement says how a fact about a customer compares with what the list says.
type Agreement string

const (
	// Unknown means that one side lacks the fact, or that it can't be read.
	Unknown Agreement = "unknown"
	Same    Agreement = "same"
	// Close is for a date of birth within a year of a listed one. That includes a day and
	// a month that have changed places.
	Close     Agreement = "close"
	Different Agreement = "different"
)

var (
	remarkedBirth = regexp.MustCompile(`\bDOB *([^;]*)`)
	// listedDate matches "02 Jan 1950", "Jan 1950" and "1950".
	listedDate          = regexp.MustCompile(`(?:(\d{1,2}) *)?([A-Z][a-z]{2}) *(\d{4})|(\d{4})`)
	remarkedNationality = regexp.MustCompile(`(?i)(?:^|;) *(?:alt\. *)?(?:nationality(?: of registration)?|citizen) *([^;'][^;]*)`)
)

// CompareBirth compares a date of birth with each one that the entry has. Where the list
// gives only a month, a year or a range, every day in it is the same.
func (e *Entry) CompareBirth(born time.Time) Agreement {
	result, allRead := Unknown, true
	for _, found := range remarkedBirth.FindAllStringSubmatch(e.remarks, -1) {
		first, last, ok := readPeriod(found[1])
		switch {
		case !ok:
			allRead = false
		case !born.Before(first) && !born.After(last):
			return Same
		case !born.Before(first.AddDate(-1, 0, 0)) && !born.After(last.AddDate(1, 0, 0)):
			result = Close
		case result == Unknown:
			result = Different
		}
	}
	if result == Different && !allRead {
		return Unknown
	}
	return result
}

// readPeriod gives the first and the last day of a listed date, or of a range of two.
func readPeriod(listed string) (first, last time.Time, ok bool) {
	for i, found := range listedDate.FindAllStringSubmatch(listed, 2) {
		day, month, year, yearAlone := found[1], found[2], found[3], found[4]
		var start time.Time
		var err error
		switch {
		case day != "":
			start, err = time.Parse("2 Jan 2006", day+" "+month+" "+year)
			last = start
		case month != "":
			start, err = time.Parse("Jan 2006", month+" "+year)
			last = start.AddDate(0, 1, -1)
		default:
			start, err = time.Parse("2006", yearAlone)
			last = start.AddDate(1, 0, -1)
		}
		if err != nil {
			return first, last, false
		}
		if i == 0 {
			first, ok = start, true
		}
	}
	return first, last, ok
}

// CompareNationality compares a country, given by its ISO 3166 code or its English name,
// with each nationality and citizenship that the entry has.
func (e *Entry) CompareNationality(country string) Agreement {
	code := countryCodes()[countryKey(country)]
	remarks := remarkedNationality.FindAllStringSubmatch(e.remarks, -1)
	if code == "" || len(remarks) == 0 {
		return Unknown
	}
	result := Different
	for _, found := range remarks {
		switch countryCodes()[countryKey(found[1])] {
		case code:
			return Same
		case "":
			result = Unknown
		}
	}
	return result
}

// listedCountries has the Treasury's names for countries, where they differ from the Unicode CLDR's.
var listedCountries = map[string]string{
	"Burma": "MM", "Cabo Verde": "CV", "Congo, Democratic Republic of the": "CD", "Congo, Republic of the": "CG",
	"Cote d Ivoire": "CI", "Czech Republic": "CZ", "Eswatini": "SZ", "Hong Kong": "HK", "Korea, North": "KP",
	"Korea, South": "KR", "Macau": "MO", "Macedonia, The Former Yugoslav Republic of": "MK", "North Macedonia": "MK",
	"North Macedonia, The Republic of": "MK", "Palestinian": "PS", "Saint Vincent and the Grenadines": "VC",
	"The Gambia": "GM", "Bahamas, The": "BS",
}

// countryCodes gives a country's two-letter code by the countryKey of any of its codes and names.
var countryCodes = sync.OnceValue(func() map[string]string {
	codes := map[string]string{}
	for first := 'A'; first <= 'Z'; first++ {
		for second := 'A'; second <= 'Z'; second++ {
			region, err := language.ParseRegion(string([]rune{first, second}))
			if err != nil || !region.IsCountry() {
				continue
			}
			region = region.Canonicalize()
			name := display.English.Regions().Name(region)
			if name == "" {
				continue
			}
			for _, key := range []string{region.String(), region.ISO3(), name} {
				codes[countryKey(key)] = region.String()
			}
		}
	}
	for name, code := range listedCountries {
		codes[countryKey(name)] = code
	}
	return codes
})

var countrySpelling = strings.NewReplacer("&", "and", "st.", "saint", " ", "", ".", "")

func countryKey(name string) string { return countrySpelling.Replace(strings.ToLower(name)) }
