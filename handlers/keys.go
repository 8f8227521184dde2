package handlers

import (
	"net/http"

	"saltgate/auth"
	"saltgate/handlers/request"
	"saltgate/internal/base/duration"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/value"
)

// apiKey is a key as its owner sees it.
type apiKey struct {
	auth.Key
	Status string `json:"status"`
	Token  string `json:"token,omitempty"`
}

func (a *API) createKey(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	wanted, err := readKeyRequest(body)
	if err != nil {
		return err
	}
	key, token, err := a.auth.Keys.Create(c.ctx(), c.user, wanted)
	if err != nil {
		return err
	}
	noteKey(c, key)
	return c.json(http.StatusCreated, apiKey{key, key.Status(), token})
}

func readKeyRequest(body value.Map) (auth.KeyRequest, error) {
	fields := request.NewFields(body, "name", "expires_in", "scope")
	fields.Require("name")
	wanted := auth.KeyRequest{Name: fields.String("name")}
	if given := body.Get("expires_in"); given != nil {
		var err error
		if wanted.Lifetime, err = duration.FromValue(given); err != nil || wanted.Lifetime <= 0 {
			fields.Fault("/expires_in", `expires_in must be seconds, or a duration such as "12h" or "30d".`)
		}
	}
	if body.Get("scope") != nil {
		wanted.Scope = readScope(fields)
	}
	return wanted, fields.Err()
}

// readScope keeps an empty list apart from an absent one, and refuses null: either may be a
// script's mistake, which must not make a wider key.
func readScope(fields *request.Fields) *auth.Scope {
	scope := new(auth.Scope)
	lists := map[string]*[]string{"functions": &scope.Functions, "targets": &scope.Targets, "tags": &scope.Tags}
	for _, entry := range fields.Object("scope") {
		list, known := lists[entry.Key]
		if !known {
			fields.Fault("/scope", "scope has an unknown field. "+request.Advice(entry.Key, []string{"functions", "targets", "tags"}))
			continue
		}
		items, valid := entry.Value.([]any)
		*list = make([]string, len(items))
		for i, item := range items {
			text, isText := item.(string)
			(*list)[i], valid = text, valid && isText
		}
		if !valid {
			fields.Fault("/scope/"+entry.Key, entry.Key+" must be an array of strings.")
		}
	}
	return scope
}

func (a *API) listKeys(c *call) error {
	q := c.query
	filter := auth.KeyFilter{User: q.String("user"), Cursor: q.String("cursor"), Limit: q.Limit() + 1}
	if err := q.Err(); err != nil {
		return err
	}
	if _, err := paging.APIKey.Parse(filter.Cursor); err != nil {
		return err
	}
	keys, err := a.auth.Keys.List(c.ctx(), c.user, filter)
	if err != nil {
		return err
	}
	shown := make([]apiKey, len(keys))
	for i, key := range keys {
		shown[i] = apiKey{Key: key, Status: key.Status()}
	}
	return c.json(http.StatusOK, paging.Cut(shown, filter.Limit-1, func(key apiKey) string { return paging.APIKey.Format(key.ID) }))
}

func (a *API) revokeKey(c *call) error {
	key, err := a.auth.Keys.Revoke(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	noteKey(c, key)
	c.WriteHeader(http.StatusNoContent)
	return nil
}

func noteKey(c *call, key auth.Key) {
	w := witnessOf(c)
	w.Subject, w.Detail = key.ID, key.Name+", of "+key.User
}
