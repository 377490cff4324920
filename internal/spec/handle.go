package spec

// Handle carries an experiment through an exported API without making its fields part of that API.
type Handle struct{ e *Experiment }

// Hide puts an experiment in a handle.
func Hide(e *Experiment) *Handle { return &Handle{e} }

// Open returns the experiment in a handle, or in a type that is defined as one.
func Open[H ~struct{ e *Experiment }](h *H) *Experiment { return Handle(*h).e }
