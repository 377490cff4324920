package request

// Call is a reply's call of a tool. Runs keep a list of them in this form, which must never change.
type Call struct {
	Name string `json:"name"`
	// Arguments are as the server sent them, so they may be cut short, or not be JSON.
	Arguments string `json:"arguments"`
}
