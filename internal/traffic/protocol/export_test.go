package protocol

import "testing"

// Register is the line in apis, for as long as a test runs.
func Register(t *testing.T, name string, api API) {
	apis[name] = api
	t.Cleanup(func() { delete(apis, name) })
}
