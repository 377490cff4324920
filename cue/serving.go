package cue

// Serving says how a cell's server is reached or launched, and what requests carry.
type Serving struct {
	Name         string            `json:"name"`
	Engine       string            `json:"engine"`
	URL          string            `json:"url"`
	Command      []string          `json:"command"`
	Wrap         []string          `json:"wrap"`
	Flags        flags             `json:"flags"`
	Env          map[string]string `json:"env"`
	StartTimeout Duration          `json:"startTimeout"`
	API          string            `json:"api"`
	APIKeyEnv    string            `json:"apiKeyEnv"`
	ForceLength  *bool             `json:"forceLength"`
	Body         map[string]any    `json:"body"`
}

// Attached reports whether the cell's server is already running, at Serving.URL.
func (c *Cell) Attached() bool { return c.Serving.URL != "" }

// Forced reports whether the server is told to generate up to the cap.
func (c *Cell) Forced() bool {
	if c.Serving.ForceLength != nil {
		return *c.Serving.ForceLength
	}
	return c.Engine.ForceLength != nil && c.Engine.ForceLength.Default
}
