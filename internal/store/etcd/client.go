package etcd

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
)

var (
	// errNotServing is etcd's state from binding its client port until a quorum
	// has first heard of it. It accepts connections and leaves them waiting.
	errNotServing = errors.New("etcd does not serve clients yet")
	errEnded      = errors.New("etcd has ended")
)

// client is the one connection to an etcd's client port.
type client struct {
	driver *driver
	dial   func() (*grpc.ClientConn, error)

	mu     sync.Mutex
	conn   *grpc.ClientConn
	closed bool
}

// connect waits up to patience for a connection to succeed or fail. It returns
// one that has failed too, because only a call on it tells why.
func (c *client) connect(ctx context.Context, patience time.Duration) (*grpc.ClientConn, error) {
	conn, err := c.current()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		state := conn.GetState()
		if state != connectivity.Idle && state != connectivity.Connecting {
			return conn, nil
		}
		conn.Connect()
		if !conn.WaitForStateChange(ctx, state) {
			return nil, errNotServing
		}
	}
}

// current replaces a connection that has failed, rather than sit out its back-off.
func (c *client) current() (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errEnded
	}
	if c.conn != nil && c.conn.GetState() != connectivity.TransientFailure {
		return c.conn, nil
	}
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn = conn
	return conn, nil
}

func (c *client) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.conn != nil {
		_ = c.conn.Close()
	}
}

func (d *driver) dial() (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if d.ClientTLS != member.Disabled {
		security = credentials.NewTLS(d.pins.AdminTLS(d.TLSDir))
	}
	return grpc.NewClient("passthrough:///"+d.Local(settings.ClientPort),
		grpc.WithTransportCredentials(security),
		grpc.WithUnaryInterceptor(d.login.call),
		grpc.WithStreamInterceptor(d.login.stream),
		grpc.WithNoProxy(),
		grpc.WithIdleTimeout(0),
		// A handshake that is left waiting completes the instant that etcd serves.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 24 * time.Hour}))
}
