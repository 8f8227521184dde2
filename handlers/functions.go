package handlers

import (
	"cmp"
	"errors"
	"net/http"

	"saltgate/handlers/problem"
	"saltgate/internal/base/validation"
	"saltgate/jobs"
)

func readFunctionQuery(c *call) (client string, masters []string, err error) {
	client, masters = c.query.Choice("client", jobs.ClientLocal, jobs.ClientRunner, jobs.ClientWheel), c.query.Strings("master")
	return cmp.Or(client, jobs.ClientLocal), masters, c.query.Err()
}

// blameMaster is for a route whose only input that a service can find invalid is the parameter master.
func blameMaster(err error) error {
	if invalid, ok := errors.AsType[*validation.Error](err); ok {
		return problem.Of(problem.InvalidParameter, validation.InParameter("master", invalid.Error()))
	}
	return err
}

func (a *API) listFunctions(c *call) error {
	client, masters, err := readFunctionQuery(c)
	if err != nil {
		return err
	}
	list, err := a.jobs.Functions(c.ctx(), c.user, client, masters...)
	if err != nil {
		return blameMaster(err)
	}
	return c.json(http.StatusOK, list)
}

func (a *API) getFunction(c *call) error {
	client, masters, err := readFunctionQuery(c)
	if err != nil {
		return err
	}
	doc, err := a.jobs.FunctionDoc(c.ctx(), c.user, client, c.param("name"), masters...)
	if err != nil {
		return blameMaster(err)
	}
	return c.json(http.StatusOK, struct {
		Name string `json:"name"`
		Doc  string `json:"doc"`
	}{c.param("name"), doc})
}
