package screening

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// The columns of the US Treasury's SDN.CSV and ALT.CSV, which have no header row.
var (
	listColumns  = strings.Fields("ent_num SDN_Name SDN_Type Program Title Call_Sign Vess_type Tonnage GRT Vess_flag Vess_owner Remarks")
	aliasColumns = strings.Fields("ent_num alt_num alt_type alt_name alt_remarks")
)

const (
	nullCell  = "-0-"
	endOfFile = "\x1a"
)

// remarkedAlias finds the weak aliases, which are in Remarks and not in ALT.CSV.
var remarkedAlias = regexp.MustCompile(`[afn]\.k\.a\. '(.+?)'(?:;|\.?$)`)

// entry is one listed party. Its first name is the one that it is listed under.
type entry struct {
	number        int64
	kind, program string
	spellings     []string
	names         []name
}

func (e *entry) add(spelling string) error {
	n, err := parseName(spelling)
	if err == nil {
		e.spellings, e.names = append(e.spellings, spelling), append(e.names, n)
	}
	return err
}

// readList gives a whole list or an error. A row passed over might be the hit.
func readList(dir, list, aliases string) (entries []*entry, err error) {
	byNumber := map[int64]*entry{}
	err = readRows(dir, list, listColumns, func(number int64, cells []string) error {
		if byNumber[number] != nil {
			return fmt.Errorf("entry %d is listed twice", number)
		}
		e := &entry{number: number, kind: cells[2], program: cells[3]}
		entries, byNumber[number] = append(entries, e), e
		if err := e.add(cells[1]); err != nil {
			return err
		}
		for _, found := range remarkedAlias.FindAllStringSubmatch(cells[11], -1) {
			_ = e.add(found[1]) // remarks are prose, and a quotation in them need not be a name
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, readRows(dir, aliases, aliasColumns, func(number int64, cells []string) error {
		if byNumber[number] == nil {
			return fmt.Errorf("entry %d is not in %s, which may be cut short or of another date", number, list)
		}
		return byNumber[number].add(cells[3])
	})
}

func readRows(dir, file string, columns []string, each func(number int64, cells []string) error) error {
	data, err := readFile(dir, file)
	if err != nil {
		return err
	}
	// The format lets a carriage return alone end a row.
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	reader := csv.NewReader(bytes.NewReader(bytes.TrimRight(data, endOfFile+" \n")))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	for rows := 0; ; {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && rows == 0:
			return fmt.Errorf("%s has no entries; download it again", file)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s is not comma-separated values: %w; use the file as it is published", file, err)
		}
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); cells[i] == nullCell {
				cells[i] = ""
			}
		}
		if strings.Join(cells, "") == "" || rows == 0 && strings.EqualFold(strings.Join(cells, ","), strings.Join(columns, ",")) {
			continue
		}
		number, err := strconv.ParseInt(cells[0], 10, 64)
		if len(cells) != len(columns) {
			err = fmt.Errorf("the row has %s, not the %d of %s", text.Count(len(cells), "column"), len(columns), strings.Join(columns, ","))
		} else if err != nil {
			err = fmt.Errorf("%s is not a whole number", columns[0])
		} else {
			err = each(number, cells)
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("%s:%d: %w; use the file as it is published", file, line, err)
		}
		rows++
	}
}
