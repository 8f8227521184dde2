package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	"saltgate/internal/base/value"
)

// LogEntry is a traceback that ended a job's process, from the minion's log.
type LogEntry struct {
	File      string
	Exception string
	Traceback string
}

// LogPattern is the text that marks a job's own process in a minion's log.
func LogPattern(jid string) string { return "ProcessPayload(jid=" + jid + ")" }

// recordStart matches the start of a log record in Salt's usual formats, or
// grep's mark between two runs of lines.
var recordStart = regexp.MustCompile(`^(\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\[[A-Z]+ *\]|--$)`)

// ReadLog finds the traceback that follows [LogPattern] in lines of a log. It
// returns nil if there is none. The lines after the record belong to other jobs.
func ReadLog(file, lines, jid string) *LogEntry {
	var record []string
	for line := range strings.Lines(lines) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case record == nil && strings.Contains(line, LogPattern(jid)):
			record = []string{}
		case record == nil:
		case !recordStart.MatchString(line) && (len(record) > 0 || strings.HasPrefix(line, "Traceback")):
			record = append(record, line)
		case len(record) > 0:
			return logEntry(file, record)
		case !strings.Contains(line, LogPattern(jid)):
			record = nil
		}
	}
	return logEntry(file, record)
}

func logEntry(file string, record []string) *LogEntry {
	traceback := strings.Join(record, "\n")
	exception := exceptionLine(traceback)
	if len(record) == 0 || strings.HasPrefix(record[len(record)-1], " ") {
		return nil // none, or cut off before the exception
	}
	return &LogEntry{File: file, Exception: exception, Traceback: tail(traceback)}
}

var (
	encodeException = regexp.MustCompile(`^(TypeError|UnicodeEncodeError|RecursionError|ValueError|OverflowError)\b`)
	// packingFrame matches a frame of the code that prepares a result for the wire.
	packingFrame = regexp.MustCompile(`msgpack|payload\.py", line \d+, in dump|dicttrim\.py`)
	badType      = regexp.MustCompile(`can not serialize '([^']+)' object`)
)

func isEncodeError(traceback, exception string) bool {
	return badType.MatchString(exception) || encodeException.MatchString(exception) && packingFrame.MatchString(traceback)
}

func loggedFailure(job *Job, f *Facts) *Finding {
	evidence := []any{"log_file", f.Log.File, "traceback", f.Log.Traceback}
	if isEncodeError(f.Log.Traceback, f.Log.Exception) {
		return stockEncodeFailure(f, f.Log.Exception, evidence...)
	}
	return NewFinding(Exception, Confirmed, Maybe,
		fmt.Sprintf("The process that ran %s ended without a return, on %s", job.Function, sentence(f.Log.Exception)), "error", f.Log.Exception).
		With(evidence...).WithHint("The evidence has the traceback from the minion's log. The function may have run.")
}

// stockEncodeFailure says what a minion without the companion shows: the type of
// the bad value, and the place of a state whose progress event never came.
func stockEncodeFailure(f *Facts, exception string, evidence ...any) *Finding {
	what, kind := "a value", ""
	switch m := badType.FindStringSubmatch(exception); {
	case m != nil:
		what, kind = "a "+m[1]+" object", m[1]
	case strings.HasPrefix(exception, "UnicodeEncodeError"):
		what = "text that is not UTF-8"
	case strings.Contains(exception, "ecursion"):
		what = "a cycle"
	}
	found := NewFinding(EncodeFailure, Confirmed, Yes,
		fmt.Sprintf("The job ran, but its result holds %s, which Salt cannot send.", what), "type", kind, "error", exception).With(evidence...)
	found.Hint += " With the companion, Saltgate names the value and rescues the rest of the result."
	if len(f.Gaps) == 1 {
		gap := f.Gaps[0]
		place := fmt.Sprintf("state number %d", gap.Number+1)
		if gap.After != "" {
			place += fmt.Sprintf(", which ran after %q", gap.After)
		}
		found.Message += " The likely source is " + place + ": it alone reported no progress."
		found.With("suspect_state_number", gap.Number+1, "suspect_after", gap.After, "suspect_before", gap.Before)
	}
	return found
}

// lostReturnFailure is the companion's account of a job from outside, whose result it leaves as it is.
func lostReturnFailure(values []BadValue) *Finding {
	return badValueFailure(values, nil).WithHint(EncodeFailure.describe().hint + " " + rescueHint)
}

const rescueHint = "The companion rescues the rest of the result for a job sent through Saltgate, or with always_on."

// badValueFailure is the companion's account. A state that failed as well is not hidden by it.
func badValueFailure(values []BadValue, stateFailed *Finding) *Finding {
	first := values[0]
	subject := "The function"
	if first.State != "" {
		subject = fmt.Sprintf("State %q", first.State)
	}
	where := ""
	if path := first.pathText(); path != "" {
		where = " at " + path
	}
	message := fmt.Sprintf("%s ran, but its result holds %s%s, which Salt cannot send.", subject, first.description(), where)
	if len(values) > 1 {
		message += fmt.Sprintf(" There are %d such values.", len(values))
	}
	listed := make([]any, len(values))
	for i, v := range values {
		entry := value.MapOf("path", v.pathText(), "keys", v.Path, "type", v.Type)
		if v.State != "" {
			entry = entry.With("state", v.State).With("sls", v.SLS)
		}
		listed[i] = entry
	}
	found := NewFinding(EncodeFailure, Confirmed, Yes, message,
		"state", first.State, "sls", first.SLS, "path", first.pathText(), "type", first.Type, "values", listed)
	found.Hint += " The rest of the result is whole."
	if stateFailed != nil {
		found.Message += " Also: " + stateFailed.Message
		found.With("state_failure", stateFailed.Evidence)
	}
	return found
}

func (b BadValue) description() string {
	name := b.Type[strings.LastIndexByte(b.Type, '.')+1:]
	switch b.Problem {
	case "text":
		return "text that is not UTF-8"
	case "key":
		return "a map key of type " + name
	case "cycle":
		return "a cycle"
	case "depth":
		return "data nested too deeply"
	}
	return "a " + name + " object"
}

// pathText writes the path as changes.new.items[1], leaving out a state's own key.
func (b BadValue) pathText() string {
	var text strings.Builder
	for i, step := range b.Path {
		switch key, isKey := step.(string); {
		case isKey && i == 0 && strings.Contains(key, stateKeySeparator):
		case isKey:
			text.WriteString("." + key)
		default:
			fmt.Fprintf(&text, "[%s]", value.JSON(step))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
