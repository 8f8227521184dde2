package layout

import (
	"go/ast"
	"go/token"
	"slices"
	"testing"
)

// maxFilesOfType keeps one object from growing behind many small files.
const maxFilesOfType = 8

func TestNoTypeSpreadsOverManyFiles(t *testing.T) {
	filesOf := map[string][]string{}
	for _, file := range sourceFiles(t) {
		for _, declaration := range file.Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if !ok || method.Recv == nil || file.isTest() {
				continue
			}
			name := file.folder() + "." + firstName(method.Recv.List[0].Type)
			if !slices.Contains(filesOf[name], file.name) {
				filesOf[name] = append(filesOf[name], file.name)
			}
		}
	}
	for name, files := range filesOf {
		if len(files) > maxFilesOfType {
			t.Errorf("%s has methods in %d files; split the type: %v", name, len(files), files)
		}
	}
}

// firstName gives T for *T and for T[K].
func firstName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

func TestNoHeaderHidesAWrite(t *testing.T) {
	for _, file := range sourceFiles(t) {
		for _, line := range hiddenWrites(file) {
			t.Errorf("%s:%d: give the statement before the semicolon a line of its own", file.name, line)
		}
	}
}

func TestHiddenWritesAreFound(t *testing.T) {
	file := parse(t, "sample.go", []byte(`package sample
		func _() {
			if c.user = user; asCookie {}
			switch count++; {}
			if n := len(list); n > 0 {}
			if n, err = write(); err != nil {}
		}`))
	if lines := hiddenWrites(file); !slices.Equal(lines, []int{3, 4}) {
		t.Errorf("found lines %v", lines)
	}
}

// hiddenWrites returns the lines where an if or a switch begins with a statement that neither
// declares variables nor assigns an error.
func hiddenWrites(file sourceFile) (lines []int) {
	for node := range ast.Preorder(file.File) {
		var first ast.Stmt
		switch header := node.(type) {
		case *ast.IfStmt:
			first = header.Init
		case *ast.SwitchStmt:
			first = header.Init
		}
		if first != nil && !declaresOrAssignsError(first) {
			lines = append(lines, file.positions.Position(first.Pos()).Line)
		}
	}
	return lines
}

func declaresOrAssignsError(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	last, isName := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	return assignment.Tok == token.DEFINE || isName && last.Name == "err"
}
