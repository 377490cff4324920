package node

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"time"

	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry"
)

// Command is the argument with which our program calls Serve.
const Command = "member"

// stopPatience covers a server that must be killed, and the removal of its container.
const stopPatience = 70 * time.Second

// Agent is our side of one agent.
type Agent struct {
	Node
	// Step is srun. It has the server's output, and ends when the server does, with its status.
	Step *process.Process

	client *rpc.Client
	pipes  *pipes
}

// Open starts an agent on the node, for the member of this name. The caller must call Stop.
// What it is told does not pass through a command line, where others could read it.
func (n Node) Open(member, program string, log io.Writer) (*Agent, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	replies, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer stdout.Close()
	p := &pipes{requests: requests, replies: replies, lines: bufio.NewReader(replies)}
	step, err := process.Start(process.Spec{Args: n.step(member, program, Command), Stdin: stdin, Stdout: stdout, Log: log})
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return &Agent{Node: n, Step: step, client: jsonrpc.NewClient(p), pipes: p}, nil
}

// Reserve finds ports at the node's address, which are the server's until Stop.
func (a *Agent) Reserve(ctx context.Context) (process.Ports, error) {
	return ask[process.Ports](ctx, a, "Reserve", a.Address)
}

// Look is Here, on the node.
func (a *Agent) Look(ctx context.Context, readCards bool) (View, error) {
	return ask[View](ctx, a, "Look", readCards)
}

// Start launches the server.
func (a *Agent) Start(ctx context.Context, spec process.Spec) error {
	_, err := ask[struct{}](ctx, a, "Start", spec)
	return err
}

// Source polls one of the node's sensors.
func (a *Agent) Source(sensor Sensor) telemetry.Source {
	return telemetry.Source{
		Name: sensor.Name,
		Read: func(ctx context.Context) ([]telemetry.Reading, error) {
			return ask[[]telemetry.Reading](ctx, a, "Read", sensor)
		},
		Close: func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_, _ = ask[struct{}](ctx, a, "Rest", sensor.Name) // an agent that does not answer shows in the readings
		},
	}
}

// Stop hangs up first, since a signal to srun would kill the agent before it has cleaned up.
func (a *Agent) Stop() {
	_ = a.pipes.requests.Close()
	select {
	case <-a.Step.Done():
	case <-time.After(stopPatience):
	}
	a.Step.Stop()
	_ = a.client.Close()
}

func ask[T any](ctx context.Context, a *Agent, method string, argument any) (none T, _ error) {
	reply, done := new(T), make(chan error, 1)
	go func() { done <- a.client.Call(serviceName+"."+method, argument, reply) }()
	select {
	case <-ctx.Done():
		return none, fmt.Errorf("node %s has not answered: %w", a.Name, context.Cause(ctx))
	case <-a.Step.Done():
		return none, fmt.Errorf("srun %w on node %s", a.Step.Err(), a.Name)
	case err := <-done:
		if err != nil {
			return none, fmt.Errorf("on node %s: %w", a.Name, err)
		}
		return *reply, nil
	}
}

// pipes lead to an agent. Reading skips what is no reply, since a site's prolog may print to any step's output.
type pipes struct {
	requests, replies *os.File
	lines             *bufio.Reader
	unread            []byte
}

func (p *pipes) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		line, err := p.lines.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		if bytes.HasPrefix(line, []byte(`{"id":`)) {
			p.unread = line
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipes) Write(request []byte) (int, error) { return p.requests.Write(request) }

func (p *pipes) Close() error { return errors.Join(p.requests.Close(), p.replies.Close()) }
