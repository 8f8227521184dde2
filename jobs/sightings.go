package jobs

import (
	"sync"
	"time"
)

const (
	// sightingsInterval spaces the writes of last-seen times, which change with every event.
	sightingsInterval = 10 * time.Second
	// sightingsStep spreads those of a large fleet over many commits.
	sightingsStep = 1000
)

// sightings is the last that was heard of each minion. Only the loop writes it.
type sightings struct {
	mu    sync.RWMutex // guards known, and the Sighting in each
	known map[string]*sighted

	changed []*sighted // oldest first
	owed    int        // how many of those are due
	nextDue time.Time
}

type sighted struct {
	Sighting
	minion  string
	changed bool
}

func newSightings() *sightings { return &sightings{known: map[string]*sighted{}} }

// Sighting returns the last that was heard of a minion.
func (s *Service) Sighting(minion string) Sighting {
	s.sightings.mu.RLock()
	defer s.sightings.mu.RUnlock()
	if known := s.sightings.known[minion]; known != nil {
		return known.Sighting
	}
	return Sighting{}
}

func (s *sightings) load(known map[string]Sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for minion, sighting := range known {
		s.known[minion] = &sighted{Sighting: sighting, minion: minion}
	}
}

func (s *sightings) update(minion string, change func(*Sighting)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.known[minion]
	if known == nil {
		known = &sighted{minion: minion}
		s.known[minion] = known
	}
	if change(&known.Sighting); !known.changed {
		known.changed, s.changed = true, append(s.changed, known)
	}
}

func (s *sightings) see(minion, master string, at time.Time) {
	s.update(minion, func(sighting *Sighting) { sighting.LastSeen, sighting.Master = *moment(at), master })
}

func (s *sightings) setCompanion(minion, version string) {
	s.update(minion, func(sighting *Sighting) {
		if sighting.Companion != version {
			sighting.Companion, s.nextDue = version, time.Time{}
		}
	})
}

// due returns the changes that the next commit should write.
func (s *sightings) due(closing bool) map[string]Sighting {
	if len(s.changed) > 0 && !time.Now().Before(s.nextDue) {
		s.owed, s.nextDue = len(s.changed), time.Now().Add(sightingsInterval)
	}
	count := min(s.owed, sightingsStep)
	if closing {
		count = len(s.changed)
	}
	if count == 0 {
		return nil
	}
	due := make(map[string]Sighting, count)
	for _, known := range s.changed[:count] {
		due[known.minion] = known.Sighting
	}
	return due
}

func (s *sightings) saved(written map[string]Sighting) {
	for _, known := range s.changed[:len(written)] {
		known.changed = false
	}
	s.changed, s.owed = s.changed[len(written):], max(s.owed-len(written), 0)
}
