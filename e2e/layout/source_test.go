// Package layout checks the rules of structure that docs/architecture.md states.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// sourceFile is a parsed Go file. Its name is relative to the repository.
type sourceFile struct {
	*ast.File
	name      string
	positions *token.FileSet
}

func (f sourceFile) folder() string { return path.Dir(f.name) }

func (f sourceFile) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

func parse(t *testing.T, name string, text []byte) sourceFile {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return sourceFile{File: file, name: name, positions: positions}
}

// sourceFiles returns all Go files of the repository.
func sourceFiles(t *testing.T) []sourceFile {
	t.Helper()
	repository := os.DirFS("../..")
	var files []sourceFile
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" || entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		if err == nil {
			files = append(files, parse(t, name, text))
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}
