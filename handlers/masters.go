package handlers

import (
	"net/http"
	"time"

	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// Cluster is what the API tells of one.
type Cluster struct {
	Masters []Master
	// Gateways names this gateway and the leader, which is empty if none is known.
	Gateways func() (own, leader string)
}

// Master is one of a cluster's.
type Master interface {
	Name() string
	Health() salt.Health
}

type masterState struct {
	Name          string     `json:"name"`
	BusConnected  bool       `json:"bus_heard"`
	MasterAnswers bool       `json:"master_answers"`
	LastEvent     *time.Time `json:"last_event"`
	Problem       string     `json:"problem,omitempty"`
	Admission     string     `json:"admission"`
	Permissions   []any      `json:"permissions"`
}

var admissions = map[rights.Admission]string{rights.Admitted: "admitted", rights.Refused: "refused", rights.Unasked: "unasked"}

// masterHandler serves the masters of a cluster.
type masterHandler struct{ cluster *Cluster }

func (h masterHandler) list(c *call) error {
	reply := struct {
		Items   []masterState `json:"items"`
		Next    *string       `json:"next"`
		Gateway string        `json:"gateway,omitempty"`
		Leader  string        `json:"leader,omitempty"`
	}{Items: []masterState{}}
	cluster := h.cluster
	if cluster == nil {
		return c.json(http.StatusOK, reply)
	}
	reply.Gateway, reply.Leader = cluster.Gateways()
	for _, master := range cluster.Masters {
		health, user := master.Health(), c.user.At(master.Name())
		state := masterState{
			Name: master.Name(), BusConnected: health.BusConnected, MasterAnswers: health.MasterAnswers,
			Problem: health.Problem, Admission: admissions[user.Admission()], Permissions: user.Permissions(),
		}
		if !health.LastEvent.IsZero() {
			state.LastEvent = new(health.LastEvent.UTC())
		}
		reply.Items = append(reply.Items, state)
	}
	return c.json(http.StatusOK, reply)
}
