package plant

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func prefix(suite string) string { return "//plant:" + suite + " " }

// directive is one comment that plants a bug.
type directive struct{ place, name, mutation, argument string }

// file is a source file and what its directives add to it. Mutations only insert text, so
// that several can mark one statement.
type file struct {
	text       []byte
	syntax     *ast.File
	positions  *token.File
	directives []directive
	insertions []insertion
}

type insertion struct {
	at   token.Pos
	text string
}

// mutate applies a suite's directives to one file.
func mutate(name string, text []byte, suite string) (*file, error) {
	set := token.NewFileSet()
	syntax, err := parser.ParseFile(set, name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f := &file{text: text, syntax: syntax, positions: set.File(syntax.Pos())}
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			rest, found := strings.CutPrefix(comment.Text, prefix(suite))
			if !found {
				continue
			}
			d := directive{place: fmt.Sprintf("%s:%d", name, f.positions.Line(comment.Pos()))}
			d.name, rest, _ = strings.Cut(rest, " ")
			d.mutation, d.argument, _ = strings.Cut(rest, " ")
			if err := f.apply(&d, f.positions.Line(group.End())+1); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", d.place, d.name, err)
			}
			f.directives = append(f.directives, d)
		}
	}
	return f, nil
}

// altered gives the file's text with its insertions.
func (f *file) altered() []byte {
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	text := slices.Clone(f.text)
	for _, in := range slices.Backward(f.insertions) {
		text = slices.Insert(text, f.positions.Offset(in.at), []byte(in.text)...)
	}
	return text
}

func (f *file) source(n ast.Node) string {
	return string(f.text[f.positions.Offset(n.Pos()):f.positions.Offset(n.End())])
}

// surround inserts text on each side of a node.
func (f *file) surround(n ast.Node, before, after string) {
	f.insertions = append(f.insertions, insertion{n.Pos(), before}, insertion{n.End(), after})
}

// marked is the statement under a directive.
type marked struct {
	ast.Stmt
	// previous and next are its neighbours in its block, or nil.
	previous, next ast.Stmt
	function       *ast.FuncType
}

// statementAt finds the outermost statement that starts on a line.
func (f *file) statementAt(line int) (m marked) {
	ast.PreorderStack(f.syntax, nil, func(n ast.Node, stack []ast.Node) bool {
		statement, ok := n.(ast.Stmt)
		_, isBlock := n.(*ast.BlockStmt) // A function of one line starts with its body.
		if m.Stmt != nil || !ok || isBlock || f.positions.Line(n.Pos()) != line {
			return m.Stmt == nil
		}
		m.Stmt = statement
		var block []ast.Stmt
		for _, outer := range stack {
			switch outer := outer.(type) {
			case *ast.FuncDecl:
				m.function = outer.Type
			case *ast.FuncLit:
				m.function = outer.Type
			case *ast.BlockStmt:
				block = outer.List
			case *ast.CaseClause:
				block = outer.Body
			}
		}
		i := slices.Index(block, statement)
		if i > 0 {
			m.previous = block[i-1]
		}
		if i >= 0 && i+1 < len(block) {
			m.next = block[i+1]
		}
		return false
	})
	return m
}

// apply makes a directive's mutation to the statement on a line. It leaves the code that
// it runs, if any, in the directive's argument.
func (f *file) apply(d *directive, line int) (err error) {
	m := f.statementAt(line)
	if m.Stmt == nil {
		return errors.New("no statement starts on the next line")
	}
	on, off := fmt.Sprintf("plantedBug == %q", d.name), fmt.Sprintf("plantedBug != %q", d.name)
	when := func(code string) string { return "if " + on + " { " + code + " }" }
	switch d.mutation {
	case "skip":
		f.surround(m, "if "+off+" { ", " }")
	case "return":
		f.surround(m, when("return "+f.zeroResults(m.function))+"; ", "")
	case "zero":
		d.argument, err = f.expand("zero(&$1)", m.Stmt)
		f.surround(m, "", "; "+when(d.argument))
	case "before":
		d.argument, err = f.expand(d.argument, m.Stmt)
		f.surround(m, when(d.argument)+"; ", "")
	case "after":
		d.argument, err = f.expand(d.argument, m.Stmt)
		f.surround(m, "", "; "+when(d.argument))
	case "swap":
		if m.next == nil {
			return errors.New("no statement follows the marked one")
		}
		f.surround(m, when(f.source(m.next))+"; ", "")
		f.surround(m.next, "if "+off+" { ", " }")
	case "go":
		call := firstCall(m.Stmt)
		if call == nil {
			return errors.New("the statement makes no call")
		}
		f.surround(m, when("go "+f.source(call))+" else { ", " }")
	case "previous":
		above, ok := m.previous.(*ast.CaseClause)
		if !ok {
			return errors.New("the directive marks no case with another above it")
		}
		var body string
		for _, statement := range above.Body {
			body += f.source(statement) + "; "
		}
		f.insertions = append(f.insertions, insertion{m.Stmt.(*ast.CaseClause).Colon + 1, " " + when(body+"break") + ";"})
	case "narrow":
		own, err := conditionOf(m.Stmt, "")
		below, errBelow := conditionOf(m.next, "")
		if err != nil || errBelow != nil {
			return errors.New("the directive marks no case with another below it")
		}
		f.surround(own, "(", ") && ("+off+" || "+f.source(below)+")")
	case "true", "false":
		condition, err := conditionOf(m.Stmt, d.argument)
		if err != nil {
			return err
		}
		f.surround(condition, map[string]string{"true": "(" + on + " || (", "false": "(" + off + " && ("}[d.mutation], "))")
	default:
		return fmt.Errorf("there is no mutation %q", d.mutation)
	}
	return err
}

func (f *file) zeroResults(function *ast.FuncType) string {
	if function.Results == nil {
		return ""
	}
	var zeros []string
	for _, field := range function.Results.List {
		for range max(len(field.Names), 1) {
			zeros = append(zeros, "*new("+f.source(field.Type)+")")
		}
	}
	return strings.Join(zeros, ", ")
}

func firstCall(statement ast.Stmt) *ast.CallExpr {
	for n := range ast.Preorder(statement) {
		if call, ok := n.(*ast.CallExpr); ok {
			return call
		}
	}
	return nil
}

// conditionOf gives a statement's condition, or the operand of it that which names, as in "2/3".
func conditionOf(statement ast.Stmt, which string) (ast.Expr, error) {
	var found []ast.Expr
	switch s := statement.(type) {
	case *ast.IfStmt:
		found = []ast.Expr{s.Cond}
	case *ast.CaseClause:
		found = s.List
	case *ast.ReturnStmt:
		found = s.Results
	}
	if len(found) != 1 {
		return nil, errors.New("the statement has no single condition")
	}
	if which == "" {
		return found[0], nil
	}
	all := operands(found[0])
	for i, operand := range all {
		if which == fmt.Sprintf("%d/%d", i+1, len(all)) {
			return operand, nil
		}
	}
	return nil, fmt.Errorf("the condition has %d operands, so none is %s", len(all), which)
}

// operands lists what && and || join in a condition, from left to right.
func operands(condition ast.Expr) []ast.Expr {
	if e, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && (e.Op == token.LAND || e.Op == token.LOR) {
		return append(operands(e.X), operands(e.Y)...)
	}
	return []ast.Expr{condition}
}

var placeholder = regexp.MustCompile(`\$\d+`)

// expand fills a statement's variables into a directive's code.
func (f *file) expand(code string, statement ast.Stmt) (expanded string, err error) {
	variables := f.variables(statement)
	code = strings.ReplaceAll(code, "zero(", "plantedZero(")
	expanded = placeholder.ReplaceAllStringFunc(code, func(found string) string {
		n, _ := strconv.Atoi(found[1:])
		if n < 1 || n > len(variables) {
			err = fmt.Errorf("there is no %s among %v", found, variables)
			return found
		}
		return variables[n-1]
	})
	return expanded, err
}

// variables lists what $1, $2 and so on stand for in a statement.
func (f *file) variables(statement ast.Stmt) (names []string) {
	ast.PreorderStack(statement, nil, func(n ast.Node, stack []ast.Node) bool {
		if len(stack) > 0 && namesFunctionOrType(n, stack[len(stack)-1]) {
			return false
		}
		_, isName := n.(*ast.Ident)
		if selector, ok := n.(*ast.SelectorExpr); ok {
			_, isName = selector.X.(*ast.Ident)
		}
		if isName && !slices.Contains(names, f.source(n)) {
			names = append(names, f.source(n))
		}
		return !isName
	})
	return names
}

// namesFunctionOrType also reports true for the field that a selector picks.
func namesFunctionOrType(n, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.CallExpr:
		return n == parent.Fun
	case *ast.CompositeLit:
		return n == parent.Type
	case *ast.FuncLit:
		return n == parent.Type
	case *ast.SelectorExpr:
		return n == parent.Sel
	}
	return false
}
