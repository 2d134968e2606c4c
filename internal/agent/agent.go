// Package agent supervises one store as process 1 of its container: it judges
// the disk before every start, restarts the store, answers the probes, serves
// the member protocol, and stages the data on which a new incarnation is founded.
//
// It knows a store only through package store, and knows no Kubernetes. What
// may run on which disk is decided in package disk; this package adds the
// clock, the files and the network.
package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// Options are what an agent is made from.
type Options struct {
	Config member.Config
	// The directories are, in a pod, those that package member names.
	VolumeDir  string
	TLSDir     string
	ScratchDir string
	// ListenIP is the address to listen on. Empty means all, as in a pod.
	ListenIP string
	// NewStore makes the driver. Its error is reported as BadSettings.
	NewStore func(store.Options) (store.Store, error)
	// Exports opens member.MetricsPort, for a driver whose process is a store.Exporter.
	Exports bool

	Log *slog.Logger
	// StoreLog receives the store's own output.
	StoreLog io.Writer
}

func (o Options) forDriver() store.Options {
	return store.Options{
		Config: o.Config, DataDir: disk.Volume(o.VolumeDir).DataDir(), TLSDir: o.TLSDir, ScratchDir: o.ScratchDir,
		ListenIP: o.ListenIP, Log: o.StoreLog,
	}
}

// agent is the state that the servers and the supervisor share.
type agent struct {
	Options
	board *board
	peers *peers
	// running is nil while no store runs. Only the supervisor sets it.
	running atomic.Pointer[run]
	// requests carries the commands that concern the disk to the supervisor.
	requests chan request
	// changing admits one change to the member list at a time.
	changing chan struct{}
	compared comparisons
	// visiting is nil but in a takeover.
	visiting atomic.Pointer[visiting]
}

// Run supervises the store until ctx ends, then takes it out of service in good
// order and returns nil. Nothing that the store or its disk does is an error.
func Run(ctx context.Context, opts Options) error {
	if _, err := member.LoadTLS(opts.TLSDir); err != nil {
		return err
	}
	a := &agent{
		Options:  opts,
		board:    newBoard(opts.Config),
		peers:    newPeers(opts.Config, member.NewAgentClient(opts.TLSDir)),
		requests: make(chan request),
		changing: make(chan struct{}, 1),
		compared: comparisons{turn: make(chan struct{}, 1), last: time.Now()},
	}
	protocol, err := a.listen(member.AgentPort)
	if err != nil {
		return err
	}
	defer protocol.Close()
	probes, err := a.listen(member.ProbePort)
	if err != nil {
		return err
	}
	defer probes.Close()
	servers := map[net.Listener]*http.Server{
		tls.NewListener(protocol, member.ServerConfig(opts.TLSDir)): member.NewServer(a),
		probes: newProbeServer(a.board),
	}
	if opts.Exports {
		metrics, err := a.listen(member.MetricsPort)
		if err != nil {
			return err
		}
		defer metrics.Close()
		servers[metrics] = a.newMetricsServer()
	}
	a.Log.Info("agent started", "cluster", a.Config.Cluster, "seat", a.Config.Seat, "incarnation", a.Config.Incarnation)
	return a.work(ctx, servers)
}

func (a *agent) listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(a.ListenIP, strconv.Itoa(port)))
}

func (a *agent) work(ctx context.Context, servers map[net.Listener]*http.Server) error {
	// The servers and the gossip outlive ctx: they matter most while the store stops.
	lasting, finish := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { a.board.stop() })

	var tasks sync.WaitGroup
	failures := make(chan error, len(servers))
	serve := func(server *http.Server, listener net.Listener) {
		server.ErrorLog = slog.NewLogLogger(a.Log.Handler(), slog.LevelWarn)
		context.AfterFunc(lasting, func() { _ = server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failures <- fmt.Errorf("serve %s: %w", listener.Addr(), err)
			stop()
		}
	}
	for listener, server := range servers {
		tasks.Go(func() { serve(server, listener) })
	}
	tasks.Go(func() { a.peers.keepInTouch(lasting) })
	tasks.Go(func() { a.keepComparing(ctx) })
	tasks.Go(func() { a.keepSurveying(ctx) })

	(&supervisor{agent: a, volume: disk.Volume(a.VolumeDir), began: time.Now()}).loop(ctx)
	finish()
	tasks.Wait()
	close(failures)
	return <-failures
}

// Latest implements member.Agent.
func (a *agent) Latest() (*member.Report, <-chan struct{}) { return a.board.latest() }

// Report implements member.Agent.
func (a *agent) Report(ctx context.Context) (*member.Report, error) {
	v := a.visiting.Load()
	if v == nil {
		return a.ownReport(ctx)
	}
	var looking sync.WaitGroup
	var seen member.Survey
	looking.Go(func() { seen = a.survey(ctx, v) })
	own, err := a.ownReport(ctx)
	if looking.Wait(); err != nil {
		return nil, err
	}
	report := *own
	report.Survey = &seen
	return &report, nil
}

// ownReport checks only good news again: nothing is risked on bad news, and a store without a quorum is slow to answer.
func (a *agent) ownReport(ctx context.Context) (*member.Report, error) {
	var asked *run
	var polled <-chan struct{}
	for {
		report, changed := a.board.latest()
		if !inQuorum(report) {
			return report, nil
		}
		if r := a.running.Load(); r != nil && r != asked {
			asked, polled = r, r.nextPoll()
		}
		select {
		case <-polled:
			report, _ = a.board.latest()
			return report, nil
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Gossip implements member.Agent.
func (a *agent) Gossip(g member.Gossip) (member.Gossip, error) {
	if !a.peers.hear(g) {
		return member.Gossip{}, member.NotNow("%s belongs to incarnation %s, not %s", a.Config.Seat, a.Config.Incarnation, g.Incarnation)
	}
	return a.peers.gossip(), nil
}

// sleep waits for d, or until done is closed.
func sleep(done <-chan struct{}, d time.Duration) {
	select {
	case <-done:
	case <-time.After(d):
	}
}
