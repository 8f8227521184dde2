package handlers

import (
	"cmp"
	"net/http"

	"saltgate/jobs"
	"saltgate/jobs/catalog"
)

// functionHandler serves the names and docs of Salt's functions.
type functionHandler struct{ catalog *catalog.Catalog }

func readFunctionQuery(c *call) (client string, masters []string, err error) {
	client = c.query.Choice("client", jobs.ClientLocal, jobs.ClientRunner, jobs.ClientWheel)
	masters = c.query.Strings("master")
	return cmp.Or(client, jobs.ClientLocal), masters, c.query.Err()
}

func (h functionHandler) list(c *call) error {
	client, masters, err := readFunctionQuery(c)
	if err != nil {
		return err
	}
	list, err := h.catalog.Functions(c.ctx(), c.user, client, masters...)
	if err != nil {
		return asMasterParameter(err)
	}
	return c.json(http.StatusOK, list)
}

func (h functionHandler) get(c *call) error {
	client, masters, err := readFunctionQuery(c)
	if err != nil {
		return err
	}
	doc, err := h.catalog.FunctionDoc(c.ctx(), c.user, client, c.param("name"), masters...)
	if err != nil {
		return asMasterParameter(err)
	}
	return c.json(http.StatusOK, struct {
		Name string `json:"name"`
		Doc  string `json:"doc"`
	}{c.param("name"), doc})
}
