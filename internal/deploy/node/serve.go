package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync"

	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry"
	"assay/internal/deploy/telemetry/gpu"
)

// Serve is the agent's whole life. It ends with its server, whose exit status it returns, and
// stops that when ctx or the requests end. The server's output goes to log.
func Serve(ctx context.Context, requests io.Reader, replies, log io.Writer) (status int) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	s, server := &service{log: log, end: end, sources: map[string]telemetry.Source{}}, rpc.NewServer()
	_ = server.RegisterName(serviceName, s) // its methods are of the right form
	go func() {
		server.ServeCodec(jsonrpc.NewServerCodec(struct {
			io.ReadCloser
			io.Writer
		}{io.NopCloser(requests), replies}))
		end()
	}()
	<-ctx.Done()
	// The lock is kept, so that nothing starts from here on.
	s.mu.Lock()
	defer s.ports.Release()
	if s.server == nil {
		return 0
	}
	status = s.server.Status()
	s.server.Stop()
	return status
}

const serviceName = "Agent"

// service has the far side of each of Agent's methods.
type service struct {
	log io.Writer
	end func()

	mu      sync.Mutex
	ports   process.Ports
	server  *process.Process
	tree    *telemetry.Tree
	sources map[string]telemetry.Source
}

func (s *service) Reserve(address string, ports *process.Ports) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports, err = process.ReservePorts(address)
	*ports = s.ports
	return err
}

func (s *service) Look(readCards bool, view *View) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *view = Here(readCards); s.tree != nil {
		view.PIDs = s.tree.PIDs()
	}
	return nil
}

func (s *service) Start(spec process.Spec, _ *struct{}) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec.Log = s.log
	server, err := process.Start(spec)
	if err != nil {
		return err
	}
	s.server, s.tree = server, telemetry.NewTree(server.Pid())
	go func() {
		<-server.Done()
		s.end()
	}()
	return nil
}

// Sensor is something that an agent reads.
type Sensor struct {
	Name string
	// Use goes with Cards.
	Use gpu.Use
}

// The names of sensors.
const (
	Processes = "the server's processes"
	Memory    = "the machine's memory"
	Cards     = "the cards"
)

func (s *service) Read(sensor Sensor, readings *[]telemetry.Reading) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	source, open := s.sources[sensor.Name]
	switch {
	case s.tree == nil:
		return errors.New("no server has been started")
	case open:
	case sensor.Name == Processes:
		source = s.tree.Source()
	case sensor.Name == Memory:
		source = telemetry.HostMemory()
	case sensor.Name == Cards:
		source = telemetry.Cards(gpu.Open, sensor.Use, s.tree.PIDs)
	default:
		return fmt.Errorf("no sensor is called %q", sensor.Name)
	}
	s.sources[sensor.Name] = source
	read, err := source.Read(context.Background())
	*readings = append([]telemetry.Reading{}, read...) // null is no reply in JSON-RPC
	return err
}

func (s *service) Rest(sensor string, _ *struct{}) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if closeIt := s.sources[sensor].Close; closeIt != nil {
		closeIt()
	}
	delete(s.sources, sensor)
	return nil
}
