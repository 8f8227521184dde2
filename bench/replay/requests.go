package replay

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt/frame"
)

// OnPublish sets what the minions do. react runs in a goroutine of its own for each
// publish, probes included, once the job has been announced. The test's end waits for it.
func (m *Master) OnPublish(react func(Job)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onPublish = react
}

// Publishes counts the publishes so far whose function matches a glob.
func (m *Master) Publishes(pattern string) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for function, n := range m.publishes {
		if glob.Match(pattern, function) {
			count += n
		}
	}
	return count
}

// serveRequests speaks the tcp transport.
func (m *Master) serveRequests(conn net.Conn) {
	frames := frame.NewReader(conn)
	for {
		request, err := frames.Next()
		if err != nil {
			return
		}
		envelope, _ := request.Body.(value.Map)
		if _, err := conn.Write(pack(value.MapOf("head", request.Head, "body", m.answer(envelope.Map("load"))))); err != nil {
			return
		}
	}
}

func (m *Master) answer(load value.Map) any {
	switch load.Str("cmd") {
	case "ping":
		return load
	case "mk_token":
		return m.login(load)
	case "get_token":
		return m.token(load.Str("token"))
	case "publish":
		return m.publish(load)
	}
	return value.Map{}
}

func (m *Master) login(load value.Map) any {
	if !slices.ContainsFunc(m.users, func(u lab.User) bool { return u.Name == load.Str("username") && u.Password == load.Str("password") }) {
		return ""
	}
	now, token := float64(time.Now().Unix()), fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	record := value.MapOf("start", now, "expire", now+12*60*60, "name", load.Str("username"), "eauth", load.Str("eauth"), "token", token)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tokens[token] = record
	return record
}

func (m *Master) token(token string) value.Map {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tokens[token]
}

func (m *Master) publish(load value.Map) value.Map {
	options := load.Map("kwargs")
	if load.Str("key") != m.key && m.token(options.Str("token")) == nil {
		return value.MapOf("error", value.MapOf("name", "AuthenticationError", "message", "Authentication error occurred."))
	}
	job := Job{Function: load.Str("fun"), Args: load.List("arg"), User: load.Str("user"), Metadata: options.Map("metadata"), master: m}
	var missing []string
	job.Minions, missing = m.match(load)
	m.mu.Lock()
	m.publishes[job.Function]++
	m.lastJID = max(m.lastJID+1, time.Now().UnixMicro())
	job.JID = strings.Replace(time.UnixMicro(m.lastJID).UTC().Format("20060102150405.000000"), ".", "", 1)
	react := m.onPublish
	m.mu.Unlock()
	if len(job.Minions) == 0 {
		return value.MapOf("enc", "clear", "load", value.MapOf("jid", nil, "minions", job.Minions))
	}
	m.Send(job.announcement(load, missing)...)
	if react != nil {
		m.serving.Go(func() { react(job) })
	}
	return value.MapOf("enc", "clear", "load", value.MapOf("jid", job.JID, "minions", job.Minions, "missing", missing))
}

// match knows lists and globs.
func (m *Master) match(load value.Map) (minions, missing []string) {
	ids := load.Strings("tgt")
	if pattern := load.Str("tgt"); strings.ContainsAny(pattern, "*?[") {
		ids = slices.DeleteFunc(slices.Clone(m.minions), func(id string) bool { return !glob.Match(pattern, id) })
	} else if _, known := slices.BinarySearch(m.minions, pattern); known {
		ids = []string{pattern}
	}
	for _, id := range ids {
		if _, known := slices.BinarySearch(m.minions, id); known {
			minions = append(minions, id)
		} else {
			missing = append(missing, id)
		}
	}
	return minions, missing
}
