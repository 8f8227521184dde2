package salt

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"sort"
	"time"
)

const (
	// logWindow bounds what is read of a log for one question, beside the search for its place.
	logWindow = 4 << 20
	// logSample is what each step of that search reads. A record with its traceback is far shorter.
	logSample = 32 << 10
	// logTimeLayout is Salt's default, in the master's local time.
	logTimeLayout = "2006-01-02 15:04:05,000"
	zoneStep      = 15 * time.Minute
)

// logHeader starts a record in Salt's default format: the time, and then fields in brackets.
var logHeader = regexp.MustCompile(`(?m)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) (?:\[[^\]\n]*\] ?)+`)

var errLogFormat = errors.New("it has no record in Salt's default format")

// logRecord is one message, which may have many lines.
type logRecord struct {
	at   time.Time
	text []byte
}

// logFile is a log of Salt's, of any size.
type logFile struct {
	file *os.File
	size int64
	zone *time.Location
}

// readLog returns the last records up to a time, oldest first.
func readLog(path string, until time.Time) ([]logRecord, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would block
		return nil, errors.New("it is not a regular file")
	case info.Size() == 0:
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l := logFile{file: file, size: info.Size(), zone: time.UTC}
	if err := l.findZone(info.ModTime()); err != nil {
		return nil, err
	}
	records, err := l.records(l.endOf(until)-logWindow, logWindow)
	end := len(records)
	for end > 0 && records[end-1].at.After(until) {
		end--
	}
	return records[:end], err
}

// findZone compares the last record's time with the file's, since the master may run in another zone than we do.
func (l *logFile) findZone(written time.Time) error {
	last, err := l.records(l.size-logSample, logSample)
	if err != nil {
		return err
	}
	if len(last) == 0 {
		return errLogFormat
	}
	offset := last[len(last)-1].at.Sub(written).Round(zoneStep)
	_, ours := written.Zone()
	l.zone = time.Local
	if seconds := int(offset.Seconds()); seconds != ours && offset.Abs() < 24*time.Hour {
		l.zone = time.FixedZone("", seconds)
	}
	return nil
}

// endOf returns an offset that is a little past the last record up to a time.
func (l *logFile) endOf(until time.Time) int64 {
	samples := int(l.size/logSample) + 1
	firstLater := sort.Search(samples, func(i int) bool {
		records, _ := l.records(int64(i)*logSample, logSample) // an error shows in the read that follows
		return len(records) > 0 && records[0].at.After(until)
	})
	return min(int64(firstLater+1)*logSample, l.size)
}

// records returns those that begin in a part of the file. The part may begin before the file does.
func (l *logFile) records(offset, length int64) ([]logRecord, error) {
	if offset < 0 {
		offset, length = 0, length+offset
	}
	text := make([]byte, length)
	n, err := l.file.ReadAt(text, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	text = text[:n]
	headers := logHeader.FindAllSubmatchIndex(text, -1)
	records := make([]logRecord, 0, len(headers))
	for i, header := range headers {
		end := len(text)
		if i+1 < len(headers) {
			end = headers[i+1][0]
		}
		if at, err := time.ParseInLocation(logTimeLayout, string(text[header[2]:header[3]]), l.zone); err == nil {
			records = append(records, logRecord{at, bytes.TrimSpace(text[header[1]:end])})
		}
	}
	return records, nil
}
