package scan

import "strings"

// lineRules know the files whose lines are fields between colons. Each returns the index of the
// secret field, or 0.
var lineRules = []func(fields []string) int{shadowField, pgpassField}

// mostFields is the number that a line of /etc/shadow has.
const mostFields = 9

// startLine tries the rules on the line at start, and returns the position from which the scan goes on.
func (s *scanner) startLine(start int) int {
	const fewestFields = 5
	line := s.text[start:]
	if end := strings.IndexByte(line, '\n'); end >= 0 {
		line = line[:end]
	}
	colons := strings.Count(line, ":")
	if colons > 0 && startsWithHost(line) {
		if next := s.saslPassword(start); next > 0 {
			return next
		}
	}
	if colons < fewestFields-1 {
		return start
	}
	var starts [mostFields + 1]int
	count, end := 1, s.skip(start, "+- ") // a diff's mark
	starts[0] = end
	for ; !s.endsLine(end) && !isBlank(s.at(end)); end++ {
		switch c := s.at(end); {
		case c == '\\' && !s.endsLine(end+1):
			end++
		case c == ':' && count == mostFields:
			return start
		case c == ':':
			starts[count] = end + 1
			count++
		}
	}
	if count < fewestFields || !s.endsLine(s.skipBlanks(end)) {
		return start
	}
	starts[count] = end + 1
	fields := make([]string, count)
	for i := range fields {
		fields[i] = s.text[starts[i] : starts[i+1]-1]
	}
	for _, secretField := range lineRules {
		if i := secretField(fields); i > 0 {
			return max(start, s.addNamed("", between(starts[i], starts[i+1]-1)))
		}
	}
	return start
}

// shadowField reads name:hash:19000:0:99999:7:::, where the hash is of the oldest kind. The
// others have a prefix, by which [scanner.token] finds them anywhere.
func shadowField(fields []string) int {
	const desHash = 13
	if len(fields) == mostFields && len(strings.TrimLeft(fields[1], "!")) == desHash && isNumber(fields[2]) {
		return 1
	}
	return 0
}

// pgpassField reads host:port:database:user:password.
func pgpassField(fields []string) int {
	const password = 4
	if len(fields) != password+1 || isNumber(fields[0]) || isNumber(fields[2]) || fields[0] == "" || fields[2] == "" || fields[3] == "" {
		return 0
	}
	port := fields[1]
	isIPv6 := strings.Trim(strings.Join(fields, ""), "0123456789abcdef") == ""
	if port == "*" || isNumber(port) && len(port) >= 4 && len(port) <= 5 && !isIPv6 {
		return password
	}
	return 0
}
