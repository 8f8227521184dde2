package upgrade

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"saltgate/e2e/harness"
)

var makeFixture = flag.Bool("make-fixture", false, "add a fixture of the present format to testdata")

func TestMakeFixture(t *testing.T) {
	if !*makeFixture {
		t.Skip("runs with `make fixture`")
	}
	h := makeHistory(t)
	h.gateway.Stop(t)
	database := filepath.Join(h.gateway.Data, "saltgate.db")
	fixture := fmt.Sprintf("testdata/format-%03d", inspect(t, database))
	if _, err := os.Stat(fixture); err == nil {
		t.Fatalf("%s exists, and a fixture is never made again", fixture)
	}

	draft := t.TempDir()
	master, err := json.Marshal(h.externalAuth)
	harness.Must(t, err)
	save(t, filepath.Join(draft, masterFile), fmt.Appendf(nil, "sharedsecret: %s\nexternal_auth: %s\n", sharedSecret, master))
	save(t, filepath.Join(draft, settingsFile), []byte(settings))
	save(t, filepath.Join(draft, keyFile), load(t, filepath.Join(h.gateway.Data, "saltgate.key")))
	save(t, filepath.Join(draft, databaseFile), pack(t, load(t, database)))
	said, err := json.Marshal(record(t, serve(t, draft), h))
	harness.Must(t, err)
	save(t, filepath.Join(draft, repliesFile), pack(t, said))
	if !t.Failed() {
		harness.Must(t, os.CopyFS(fixture, os.DirFS(draft)))
		t.Log("made", fixture)
	}
}

// inspect returns a database's format. It fails if the history left a table empty.
func inspect(t *testing.T, path string) (format int) {
	db, err := sql.Open("sqlite", path)
	harness.Must(t, err)
	defer db.Close()
	var names []byte
	const describe = "SELECT user_version, (SELECT json_group_array(name) FROM sqlite_schema WHERE type = 'table') FROM pragma_user_version"
	harness.Must(t, db.QueryRow(describe).Scan(&format, &names))
	var tables []string
	harness.Must(t, json.Unmarshal(names, &tables))
	for _, table := range tables {
		var rows int
		harness.Must(t, db.QueryRow("SELECT count(*) FROM "+table).Scan(&rows))
		if rows == 0 {
			t.Errorf("the table %s is empty: add its kind of record to makeHistory", table)
		}
	}
	return format
}

// record reads all that each caller can.
func record(t *testing.T, g *harness.Gateway, h *history) replies {
	said := replies{Tokens: h.tokens}
	client := g.Anonymous(t)
	get := func(caller, path string) harness.Reply {
		client.Token = h.tokens[caller]
		reply := client.Get(path)
		body := json.RawMessage(reply.Body)
		if reply.Status != http.StatusOK { // of a problem, only the code is promised
			var problem struct {
				Code string `json:"code"`
			}
			reply.Into(&problem)
			body, _ = json.Marshal(problem)
		}
		said.Reads = append(said.Reads, read{caller, path, reply.Status, body})
		return reply
	}
	list := func(caller, path string) (ids []string) {
		var page struct {
			Items []struct{ ID any }
			Next  *string
		}
		get(caller, path).Want(http.StatusOK).Into(&page)
		if page.Next != nil {
			t.Fatalf("%s has more than one page", path)
		}
		for _, item := range page.Items {
			ids = append(ids, fmt.Sprint(item.ID))
		}
		return ids
	}

	// These go first, since using a key, or being refused, adds to them.
	for _, path := range slices.Concat([]string{"/v1/audit?limit=1000", "/v1/keys"}, h.lists) {
		if len(list("admin", path)) == 0 {
			t.Errorf("%s lists nothing", path)
		}
	}
	for _, caller := range []string{"admin", "tester"} {
		for _, id := range list(caller, "/v1/jobs?limit=1000") {
			get(caller, "/v1/jobs/"+id).Want(http.StatusOK)
			for _, minion := range list(caller, "/v1/jobs/"+id+"/minions") {
				get(caller, "/v1/jobs/"+id+"/minions/"+minion).Want(http.StatusOK)
			}
		}
	}
	for _, id := range list("admin", "/v1/reactions") {
		get("admin", "/v1/reactions/"+id).Want(http.StatusOK)
	}
	for _, path := range h.reads {
		get("admin", path).Want(http.StatusOK)
	}
	for _, caller := range slices.Sorted(maps.Keys(h.tokens)) {
		get(caller, "/v1/jobs/"+h.sensitive)
		get(caller, "/v1/jobs?limit=1000&function=test.*")
	}
	return said
}

func pack(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, err := writer.Write(content)
	harness.Must(t, errors.Join(err, writer.Close()))
	return packed.Bytes()
}
