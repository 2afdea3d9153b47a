package main

import (
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// results is all that has been found.
type results struct {
	samples  map[string]series
	missing  map[string]error // why, by contender
	chosen   []string         // the settings that won
	versions []string
}

func newResults() results { return results{samples: map[string]series{}, missing: map[string]error{}} }

func (r *results) add(name string, sample float64) { r.samples[name] = append(r.samples[name], sample) }

// addTime adds a sample in milliseconds.
func (r *results) addTime(name string, took time.Duration) { r.add(name, took.Seconds()*1000) }

func (r *results) miss(contender string, why error) {
	log.Printf("%s is missing: %v", contender, why)
	r.missing[contender] = why
}

// series has a sample for each round. It is empty for what was not measured.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round, so that a slow spell weighs on both sides.
func (s series) over(base series) (ratios series) {
	for i := range min(len(s), len(base)) {
		ratios = append(ratios, s[i]/base[i])
	}
	return ratios
}

// format gives the median, then the least and the most.
func (s series) format(unit string) string {
	return fmt.Sprintf("%s%s (%s–%s)", number(s.median()), unit, number(slices.Min(s)), number(slices.Max(s)))
}

// number keeps about three digits, or all of the whole ones.
func number(x float64) string {
	switch {
	case x < 10:
		return strconv.FormatFloat(x, 'f', 2, 64)
	case x < 100:
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return humanize.Comma(int64(math.Round(x)))
}

func count(n int) string { return humanize.Comma(int64(n)) }
