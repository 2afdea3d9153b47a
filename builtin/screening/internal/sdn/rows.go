package sdn

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

// These are the columns of the three files, which are published with no header row.
var (
	listColumns    = strings.Fields("ent_num SDN_Name SDN_Type Program Title Call_Sign Vess_type Tonnage GRT Vess_flag Vess_owner Remarks")
	aliasColumns   = strings.Fields("ent_num alt_num alt_type alt_name alt_remarks")
	commentColumns = strings.Fields("ent_num Remarks")
)

const (
	nullCell  = "-0-"
	endOfFile = "\x1a"
	// maxTitleCells is the most cells that a row above the entries may fill, to count as a title.
	maxTitleCells = 2
)

// entryStart matches the number that starts an entry's row, and captures the separator after it.
var entryStart = regexp.MustCompile(`(?m)^ *(?:"\d[^"\n]*"|\d[\d.eE+ ]*) *([,;\t|])`)

// spacedQuote matches a row that has a space between its first separator and a quoted cell.
var spacedQuote = lazy.Regexp(entryStart.String() + ` +"`)

// readRows calls each for every entry's row, and counts those rows. It passes over empty
// rows, and over titles and a header above the first entry. Any other row is an error,
// since it might be the hit.
func readRows(file File, columns []string, each func(number int64, cells []string) error) (int, error) {
	reader := newRowReader(file.Text, slices.Equal(columns, commentColumns))
	for rows := 0; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return 0, fmt.Errorf("%s is not valid CSV: %w; use the file as it is published", file.Name, err)
		}
		filled := slices.DeleteFunc(slices.Clone(cells), isBlank)
		if len(filled) == 0 || rows == 0 && (isTitle(filled) || isHeader(filled, columns)) {
			continue
		}
		number, err := entryNumber(cells, columns)
		if err == nil {
			err = each(number, cells)
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return 0, fmt.Errorf("%s:%d: %w; use the file as it is published", file.Name, line, err)
		}
		rows++
	}
}

// A cell that continues another keeps the space that it starts with, which parts two words.
func newRowReader(data []byte, continues bool) *csv.Reader {
	// The format lets a carriage return alone end a row.
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	reader := csv.NewReader(bytes.NewReader(bytes.ReplaceAll(data, []byte(endOfFile), nil)))
	// A title can start with a number too, so a row further down gives the separator.
	const rowsSampled = 10
	if found := entryStart.FindAllSubmatch(data, rowsSampled); found != nil {
		reader.Comma = rune(found[len(found)-1][1][0])
	}
	reader.FieldsPerRecord = -1
	// Trimming would also take the tab that ends an empty cell.
	reader.TrimLeadingSpace = reader.Comma != '\t' && (!continues || spacedQuote().Match(data))
	return reader
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func isTitle(filled []string) bool {
	_, isNumbered := wholeNumber(filled[0])
	return len(filled) == 1 || len(filled) <= maxTitleCells && !isNumbered
}

func isHeader(filled, columns []string) bool {
	return slices.EqualFunc(filled, columns, func(cell, column string) bool {
		return strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(cell), " ", "_"), column)
	})
}

// entryNumber checks that a row has its columns, and gives the number that it starts with.
func entryNumber(cells, columns []string) (int64, error) {
	if len(cells) < len(columns) || !isBlank(strings.Join(cells[len(columns):], "")) {
		return 0, fmt.Errorf("the row has %s, not the %d of %s", text.Count(len(cells), "column"), len(columns), strings.Join(columns, ","))
	}
	number, ok := wholeNumber(cells[0])
	if !ok {
		return 0, fmt.Errorf("%s is not a whole number", columns[0])
	}
	return number, nil
}

// wholeNumber reads 9001, and also 9001.0 and 9.001E+03, as a spreadsheet may write it.
func wholeNumber(cell string) (int64, bool) {
	const largestExact = 1 << 53
	number, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return int64(number), err == nil && number == math.Trunc(number) && math.Abs(number) < largestExact
}

// valueOf gives a cell's text, which is empty where the list marks it as null.
func valueOf(cell string) string {
	if cell = strings.TrimSpace(cell); cell != nullCell {
		return cell
	}
	return ""
}
