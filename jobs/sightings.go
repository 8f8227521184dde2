package jobs

import (
	"maps"
	"sync"
	"time"
)

// sightingsInterval spaces the writes of last-seen times, which change with every event.
const sightingsInterval = 10 * time.Second

// sightings is the last that was heard of each minion. Only the loop writes it.
type sightings struct {
	mu    sync.RWMutex // guards known
	known map[string]Sighting

	unsaved map[string]Sighting
	nextDue time.Time
}

func newSightings() *sightings {
	return &sightings{known: map[string]Sighting{}, unsaved: map[string]Sighting{}}
}

// Sighting returns the last that was heard of a minion.
func (s *Service) Sighting(minion string) Sighting {
	s.sightings.mu.RLock()
	defer s.sightings.mu.RUnlock()
	return s.sightings.known[minion]
}

func (s *sightings) load(known map[string]Sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.known, known)
}

func (s *sightings) update(minion string, change func(*Sighting)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sighting := s.known[minion]
	change(&sighting)
	s.known[minion], s.unsaved[minion] = sighting, sighting
}

func (s *sightings) see(minion string, at time.Time) {
	s.update(minion, func(sighting *Sighting) { sighting.LastSeen = *moment(at) })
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
	if !closing && time.Now().Before(s.nextDue) {
		return nil
	}
	return s.unsaved
}

func (s *sightings) saved(written map[string]Sighting) {
	if len(written) > 0 {
		s.unsaved, s.nextDue = map[string]Sighting{}, time.Now().Add(sightingsInterval)
	}
}
