package wire

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"assay/internal/request"
)

// Replica is one of the servers that answer for a deployment.
type Replica struct {
	Name string
	URL  string // the full route
}

// Group is a client for each replica. Its requests are encoded before their replica is chosen.
type Group struct {
	clients []*Client
	names   []string
}

// NewGroup is NewClient with each replica's URL in place of the configuration's.
func NewGroup(cfg Config, replicas []Replica) (*Group, error) {
	g, longest := &Group{}, 0
	for _, replica := range replicas {
		cfg.URL = replica.URL
		client, err := NewClient(cfg)
		if err != nil {
			return nil, err
		}
		g.clients, g.names = append(g.clients, client), append(g.names, replica.Name)
		longest = max(longest, len(client.head))
	}
	// Heads of one length can be written over each other. HTTP allows the spaces, before the value of Content-Length.
	for _, c := range g.clients {
		c.head = append(c.head, bytes.Repeat([]byte{' '}, longest-len(c.head))...)
	}
	return g, nil
}

// Encode is Client.Encode, for whichever replica.
func (g *Group) Encode(req request.Request) request.Request { return g.clients[0].Encode(req) }

// Send is Client.Send, to the replica that the request names.
func (g *Group) Send(ctx context.Context, req request.Request, deadline time.Time) request.Result {
	client := g.clients[req.Replica]
	copy(req.Encoded, client.head)
	name := g.names[req.Replica]
	result := client.Send(ctx, req, deadline)
	result.Replica = name
	return result
}

// Connect shares n connections among the replicas.
func (g *Group) Connect(ctx context.Context, n int) {
	for i, c := range g.clients {
		c.Connect(ctx, (n+len(g.clients)-1-i)/len(g.clients))
	}
}

// Close closes every client.
func (g *Group) Close() {
	for _, c := range g.clients {
		c.Close()
	}
}

// usualReplicaHeader is Shepherd Model Gateway's.
const usualReplicaHeader = "X-Smg-Routed-Worker-Id"

// routedNames finds in a router's reply the name of the replica that answered.
type routedNames struct {
	header string
	byHost map[string]string // with its port
}

func newRoutedNames(header string, replicas []Replica) routedNames {
	names := routedNames{cmp.Or(header, usualReplicaHeader), map[string]string{}}
	for _, replica := range replicas {
		u, err := url.Parse(replica.URL)
		if err != nil {
			continue
		}
		// Replicas that differ only in their paths cannot be told apart.
		if _, shared := names.byHost[u.Host]; shared {
			replica.Name = ""
		}
		names.byHost[u.Host] = replica.Name
	}
	return names
}

// of is "" unless the header's value is a known URL. That may hold credentials, a path and a rank, as in http://a:8000@1.
func (names routedNames) of(value string) string {
	_, address, _ := strings.Cut(value, "://")
	address, _, _ = strings.Cut(address, "/")
	for part := range strings.SplitSeq(address, "@") {
		if name := names.byHost[part]; name != "" {
			return name
		}
	}
	return ""
}
