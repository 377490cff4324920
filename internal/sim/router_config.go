package sim

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/spf13/pflag"
)

const (
	roundRobin = "round-robin"
	fewestOpen = "fewest-open"
	bySession  = "session"
)

// RouterConfig describes one simulated router. Flags fills in the defaults.
type RouterConfig struct {
	Port          int
	Policy        string
	SessionHeader string
	// The servers' URLs. There are either replicas, or both of the others.
	Replicas, Prefill, Decode []string
}

// Flags registers a flag for each setting, and sets c to the defaults.
func (c *RouterConfig) Flags(f *pflag.FlagSet) {
	f.IntVar(&c.Port, "port", 0, "port on 127.0.0.1; 0 picks a free one")
	f.StringVar(&c.Policy, "policy", fewestOpen, "round-robin, fewest-open or session")
	f.StringVar(&c.SessionHeader, "session-header", "X-Session-Id", "header whose value the session policy hashes")
	f.StringSliceVar(&c.Replicas, "replicas", nil, "URLs of servers that each answer whole requests")
	f.StringSliceVar(&c.Prefill, "prefill", nil, "URLs of servers with --role prefill")
	f.StringSliceVar(&c.Decode, "decode", nil, "URLs of servers with --role decode")
}

// Validate reports every setting that is wrong, by its flag.
func (c RouterConfig) Validate() error {
	var servers error
	if split := len(c.Prefill) > 0; split != (len(c.Decode) > 0) || split == (len(c.Replicas) > 0) {
		servers = errors.New("give either --replicas, or both --prefill and --decode")
	}
	return errors.Join(
		within("port", c.Port, 0, 65535),
		oneOf("policy", c.Policy, roundRobin, fewestOpen, bySession),
		given("session-header", c.SessionHeader),
		servers, addresses("replicas", c.Replicas), addresses("prefill", c.Prefill), addresses("decode", c.Decode),
	)
}

func addresses(flag string, urls []string) error {
	if slices.ContainsFunc(urls, func(address string) bool {
		u, err := url.Parse(address)
		return err != nil || u.Scheme != "http" || u.Hostname() == "" || u.User != nil
	}) {
		return fmt.Errorf("--%s is not a list of addresses such as http://127.0.0.1:8000", flag)
	}
	return nil
}
