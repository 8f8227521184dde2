package handlers

import (
	"cmp"
	"net/http"

	"saltgate/jobs"
)

func readClient(c *call) (string, error) {
	client := c.query.Choice("client", jobs.ClientLocal, jobs.ClientRunner, jobs.ClientWheel)
	return cmp.Or(client, jobs.ClientLocal), c.query.Err()
}

func (a *API) listFunctions(c *call) error {
	client, err := readClient(c)
	if err != nil {
		return err
	}
	names, err := a.jobs.Functions(c.ctx(), c.user, client)
	if err != nil {
		return err
	}
	return sendPage(c, jobs.Page[string]{Items: names})
}

func (a *API) getFunction(c *call) error {
	client, err := readClient(c)
	if err != nil {
		return err
	}
	doc, err := a.jobs.FunctionDoc(c.ctx(), c.user, client, c.param("name"))
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, struct {
		Name string `json:"name"`
		Doc  string `json:"doc"`
	}{c.param("name"), doc})
}
