package config

// SaltAPI sets how salt-api's routes are served.
type SaltAPI struct{}

func defaultSaltAPI() SaltAPI { return SaltAPI{} }

func (SaltAPI) check() []error { return nil }
