package handlers

// ChatOptions are what the chat routes need.
type ChatOptions struct{}

func (a *API) chatRoutes() []route { return nil }
