package storage_test

import (
	"os"
	"path/filepath"
	"testing"

	"saltgate/internal/app/storage"
)

const mebibyte = 1 << 20

func (w *world) size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (w *world) addMebibytes(o *storage.Opened, count int) {
	w.Helper()
	const fill = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO hook_inbox SELECT hex(randomblob(8)), 0, zeroblob(1 << 20) FROM n`
	w.must(o.DB.Exec(w.Context(), fill, count))
}

func TestTheSpaceOfDeletedRecordsComesBack(t *testing.T) {
	onBothFormats(t, "twice", func(w *world) {
		w.serve(func(o *storage.Opened) {
			const records = "SELECT (SELECT count(*) FROM jobs) || ' ' || (SELECT count(*) FROM api_keys)"
			before := w.query(o, records)
			for range 2 { // A file of the release is rewritten the first time.
				w.addMebibytes(o, 10)
				w.must(o.DB.Exec(w.Context(), "DELETE FROM hook_inbox"))
				w.must(o.FreeSpace(w.Context()))
				space, err := o.DB.Space(w.Context())
				w.must(err)
				if size := w.size(w.database) + w.size(w.database+"-wal"); size > 2*mebibyte || !space.Shrinkable {
					w.Errorf("the files have %d bytes: %+v", size, space)
				}
			}
			if after := w.query(o, records); after != before || w.query(o, "PRAGMA integrity_check") != "ok" {
				w.Errorf("the records were %s, and are %s", before, after)
			}
		})
		w.serve(func(o *storage.Opened) {
			if w.query(o, "SELECT count(*) FROM sessions") == "0" {
				w.Error("the rewritten file passed for a backup")
			}
		})
	})
}

func TestAStartRewritesAWastefulFileOfTheRelease(t *testing.T) {
	w := releasedWorld(t)
	w.serve(func(o *storage.Opened) {
		w.addMebibytes(o, 5)
		w.must(o.DB.Exec(w.Context(), "DELETE FROM hook_inbox"))
	})
	before := w.size(w.database)
	w.serve(func(*storage.Opened) {})
	if after := w.size(w.database); before < 5*mebibyte || after > 2*mebibyte {
		t.Errorf("the file had %d bytes, and has %d", before, after)
	}
}

func TestALongLogIsEmptiedAndALargeHistoryKeepsRoomForItsPruning(t *testing.T) {
	w := servedWorld(t)
	log, reserve := w.database+"-wal", filepath.Join(w.dir, "saltgate.reserve")
	w.serve(func(o *storage.Opened) {
		w.addMebibytes(o, 34)
		before := w.size(log)
		w.must(o.FreeSpace(w.Context()))
		w.must(o.FreeSpace(w.Context()))
		if before < 34*mebibyte || w.size(log) != 0 || w.size(reserve) == 0 {
			t.Errorf("the log went from %d to %d bytes, and the reserve has %d", before, w.size(log), w.size(reserve))
		}
	})
	w.serve(func(*storage.Opened) {
		if w.size(reserve) != 0 {
			t.Error("the start did not release the reserve")
		}
	})
}
