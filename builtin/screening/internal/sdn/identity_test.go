package sdn

import (
	"testing"
	"time"
)

func TestCompareBirth(t *testing.T) {
	born := time.Date(1961, time.April, 1, 0, 0, 0, 0, time.UTC)
	for remarks, want := range map[string]Agreement{
		"DOB 01 Apr 1961.":                      Same,
		"DOB01 Apr1961.":                        Same,
		"DOB 1950; alt. DOB 01 Apr 1961; POB X": Same,
		"DOB Apr 1961":                          Same,
		"DOB 1961":                              Same,
		"DOB circa 1961":                        Same,
		"DOB circa 1959-1962":                   Same,
		"DOB 1958 to 1961":                      Same,
		"DOB Jan 1961 to Apr 1961":              Same,
		"DOB 01 Jan 1960 to 31 Dec 1962":        Same,
		"DOB 02 Apr 1961":                       Close,
		"DOB 04 Jan 1961; alt. DOB 1940":        Close,
		"DOB Mar 1961":                          Close,
		"DOB circa 1962":                        Close,
		"DOB 01 Apr 1963; Passport 1961":        Different,
		"DOB 1950 to 1955":                      Different,
		"DOB 1950; alt. DOB 31 Feb 1961":        Unknown,
		"Passport issued 01 Apr 1961":           Unknown,
	} {
		if got := (&Entry{remarks: remarks}).CompareBirth(born); got != want {
			t.Errorf("%s: got %s, want %s", remarks, got, want)
		}
	}
}

func TestCompareNationality(t *testing.T) {
	for _, c := range []struct {
		country, remarks string
		want             Agreement
	}{
		{"MX", "DOB 1950; nationality Mexico.", Same},
		{"mex", "citizen Mexico; Gender Male.", Same},
		{"Mexico", "nationality Peru; alt. nationality Mexico", Same},
		{"KP", "nationality Korea, North", Same},
		{"GB", "nationality United Kingdom", Same},
		{"DE", "nationality Germany", Same},
		{"KN", "citizen Saint Kitts and Nevis", Same},
		{"KR", "nationality Korea, North", Different},
		{"MX", "nationality China; Citizen's Card Number 1 (China)", Different},
		{"CN", "Nationality of Registration China", Same},
		{"NE", "POB Niger; nationality Nigeria", Different},
		{"MX", "nationality Peru; citizen Ruritania", Unknown},
		{"MX", "POB Mexico", Unknown},
		{"ZZ", "nationality Mexico", Unknown},
		{"", "nationality Mexico", Unknown},
	} {
		if got := (&Entry{remarks: c.remarks}).CompareNationality(c.country); got != c.want {
			t.Errorf("%s and %s: got %s, want %s", c.country, c.remarks, got, c.want)
		}
	}
}
