// Package sdn reads a sanctions list in the format of the US Treasury's Specially
// Designated Nationals files: SDN.CSV, ALT.CSV and SDN_COMMENTS.CSV.
package sdn

import (
	"cmp"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/pawl/pawl/builtin/screening/internal/names"
)

// maxRemarksChars is where SDN.CSV cuts remarks off, even in the middle of a word.
// SDN_COMMENTS.CSV has the rest.
const maxRemarksChars = 1000

// File is the UTF-8 text of a file, with the name that errors call it by.
type File struct {
	Name string
	Text []byte
}

// List is a whole sanctions list. It is not changed once it has been read.
type List struct {
	Entries []Entry
	// Index finds entries by name. A match's Party is a position in Entries.
	Index *names.Index
	// CutShort counts the entries whose remarks are cut off, and are not continued.
	CutShort int
}

// Entry is one listed party.
type Entry struct {
	Number        int64
	Type, Program string
	// Names starts with the name that the party is listed under.
	Names   []names.Name
	remarks string
}

// Read gives a whole list or an error. comments may be empty.
func Read(entries, aliases, comments File) (*List, error) {
	r := listReader{listName: entries.Name, positions: map[int64]int{}}
	if err := readRequiredRows(entries, listColumns, r.addEntry); err != nil {
		return nil, err
	}
	if err := readRequiredRows(aliases, aliasColumns, r.addAlias); err != nil {
		return nil, err
	}
	if _, err := readRows(comments, commentColumns, r.continueRemarks); err != nil {
		return nil, err
	}
	list := &List{Entries: r.entries}
	parties := make([][]names.Name, len(list.Entries))
	for i := range list.Entries {
		entry := &list.Entries[i]
		entry.addRemarkedAliases()
		parties[i] = entry.Names
		if utf8.RuneCountInString(entry.remarks) == maxRemarksChars {
			list.CutShort++
		}
	}
	list.Index = names.NewIndex(parties)
	return list, nil
}

func readRequiredRows(file File, columns []string, each func(number int64, cells []string) error) error {
	rows, err := readRows(file, columns, each)
	if err == nil && rows == 0 {
		return fmt.Errorf("%s has no entries; download it again", file.Name)
	}
	return err
}

// listReader gathers entries from the rows of a list's files.
type listReader struct {
	listName  string
	entries   []Entry
	positions map[int64]int
}

func (r *listReader) addEntry(number int64, cells []string) error {
	if _, taken := r.positions[number]; taken {
		return fmt.Errorf("entry %d is listed twice", number)
	}
	entry := Entry{Number: number, Type: cmp.Or(valueOf(cells[2]), "entity"), Program: valueOf(cells[3]), remarks: cells[11]}
	if err := entry.addName(valueOf(cells[1])); err != nil {
		return err
	}
	r.positions[number] = len(r.entries)
	r.entries = append(r.entries, entry)
	return nil
}

func (r *listReader) addAlias(number int64, cells []string) error {
	entry, err := r.find(number)
	if err != nil {
		return err
	}
	return entry.addName(valueOf(cells[3]))
}

func (r *listReader) continueRemarks(number int64, cells []string) error {
	entry, err := r.find(number)
	if err != nil {
		return err
	}
	if utf8.RuneCountInString(entry.remarks) == maxRemarksChars-1 {
		entry.remarks += " " // They were cut after a space, which has been trimmed since.
	}
	entry.remarks += cells[1]
	return nil
}

func (r *listReader) find(number int64) (*Entry, error) {
	position, listed := r.positions[number]
	if !listed {
		return nil, fmt.Errorf("entry %d is not in %s, which may be cut short or of another date", number, r.listName)
	}
	return &r.entries[position], nil
}

func (e *Entry) addName(spelling string) error {
	name, err := names.Parse(spelling)
	if err == nil {
		e.Names = append(e.Names, name)
	}
	return err
}

// remarkedAlias finds the weak aliases, which are in the remarks and not in ALT.CSV. Like
// the other patterns for remarks, it allows for a space that was lost where they were cut.
var remarkedAlias = regexp.MustCompile(`\.k\.a\. *'(.+?)'(?:;|\.?\s*$)`)

func (e *Entry) addRemarkedAliases() {
	for _, found := range remarkedAlias.FindAllStringSubmatch(e.remarks, -1) {
		// Remarks are prose, and a quotation in them need not be a name.
		_ = e.addName(found[1])
	}
}
