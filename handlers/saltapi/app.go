package saltapi

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"saltgate/handlers/problem"
)

var errNoFile = problem.New(problem.RouteNotFound, "No such file.")

// serveStatic follows symbolic links, as CherryPy does: packages link files into the folder.
func serveStatic(folder string) handler {
	return func(c *call) error {
		name := strings.Join(c.rest, "/")
		if !fs.ValidPath(name) {
			return errNoFile
		}
		return serveFile(filepath.Join(folder, name))(c)
	}
}

func serveFile(path string) handler {
	return func(c *call) error {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return errNoFile
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		c.Header().Set("Cache-Control", "no-cache")
		http.ServeContent(c, c.r, path, info.ModTime(), file)
		return nil
	}
}
