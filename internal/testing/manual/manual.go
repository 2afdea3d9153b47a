// Package manual reads the repository's Markdown pages as GitHub shows them, so that
// tests can hold the pages to the product.
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// Page is one Markdown file. Each list is in the order of the page.
type Page struct {
	// Links are the destinations of its links and images, as they are written.
	Links []string
	// Anchors are the fragments by which a link can name its headings.
	Anchors []string
	// Code is its inline code, that of its tables included.
	Code   []string
	Blocks []Block
	Tables []Table
}

// Block is a fenced block of code.
type Block struct {
	Language string
	// File is the name that follows the language as title="NAME", if the reader is to save the block.
	File string
	Text string
}

// Table has the text of each cell, without markup.
type Table struct {
	Header []string
	Rows   [][]string
}

// Read gives the page at a path from the root of the repository.
func Read(t testing.TB, path string) *Page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	must.NoError(t, err)
	return parse(source)
}

// First gives the text of the page's first block in a language, or "" if it has none.
func (p *Page) First(language string) string {
	for _, block := range p.Blocks {
		if block.Language == language {
			return block.Text
		}
	}
	return ""
}

func parse(source []byte) *Page {
	// A checkout on Windows may have CRLF.
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	p := &Page{}
	walk(parser.Parse(text.NewReader(source)), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Link:
			p.Links = append(p.Links, string(node.Destination))
		case *ast.Image:
			p.Links = append(p.Links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(plainText(node, source))
		case *ast.CodeSpan:
			p.Code = append(p.Code, plainText(node, source))
		case *ast.FencedCodeBlock:
			p.Blocks = append(p.Blocks, readBlock(node, source))
		case *tables.TableHeader:
			p.Tables = append(p.Tables, Table{Header: cells(node, source)})
		case *tables.TableRow:
			table := &p.Tables[len(p.Tables)-1]
			table.Rows = append(table.Rows, cells(node, source))
		}
	})
	return p
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// addAnchor names a heading as GitHub does, which numbers those that repeat.
func (p *Page) addAnchor(heading string) {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; slices.Contains(p.Anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.Anchors = append(p.Anchors, anchor)
}

func readBlock(node *ast.FencedCodeBlock, source []byte) Block {
	block := Block{Language: string(node.Language(source)), Text: string(node.Lines().Value(source))}
	if node.Info != nil {
		_, title, _ := strings.Cut(string(node.Info.Value(source)), " title=")
		block.File = strings.Trim(title, `"`)
	}
	return block
}

func cells(row ast.Node, source []byte) (texts []string) {
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		texts = append(texts, plainText(cell, source))
	}
	return texts
}

func plainText(parent ast.Node, source []byte) string {
	var all strings.Builder
	walk(parent, func(node ast.Node) {
		if piece, ok := node.(*ast.Text); ok {
			all.Write(piece.Value(source))
		}
	})
	return all.String()
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}
