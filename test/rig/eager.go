package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// redialPause keeps a client that is refused from spinning.
	redialPause = 10 * time.Millisecond
	// connectTimeout gives up on a pod that is gone, where TCP would wait a second to ask again.
	connectTimeout = 200 * time.Millisecond
)

// eagerRoute is the Service's, for a client that does not wait long for a pod that is gone.
func (c *Cluster) eagerRoute(ctx context.Context) (route, error) {
	r, err := c.serviceRoute(ctx)
	patiently := r.dial
	r.eager, r.dial = true, func(ctx context.Context, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return patiently(ctx, address)
	}
	return r, err
}

// ConnectEagerly is Connect for a client of etcd that dials again at once, where gRPC would pause for a second.
func (c *Cluster) ConnectEagerly(ctx context.Context) (Conn, error) {
	r, err := c.eagerRoute(ctx)
	if err != nil {
		return nil, err
	}
	return c.Kind.connect(ctx, r)
}

// HoldEagerSession starts a session through the client Service. Until ctx ends
// it reconnects at once, where the library would pause for a second, so that a
// gap in its writes is the ensemble's. The caller closes it.
func (c *Cluster) HoldEagerSession(ctx context.Context) (*Session, error) {
	r, err := c.eagerRoute(ctx)
	if err != nil {
		return nil, err
	}
	dial := func(string, string, time.Duration) (net.Conn, error) {
		time.Sleep(redialPause)
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		return r.open(ctx)
	}
	session, _, err := zk.Connect(r.endpoints, sessionTimeout,
		zk.WithDialer(dial), zk.WithHostProvider(&eagerHost{ctx: ctx}), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	s := &Session{conn: zooKeeperConn{session, r}, node: "/held-" + rand.Text()[:6]}
	defer s.conn.bound(ctx)()
	if _, err := session.Create(s.node, nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)); err != nil {
		s.Close()
		return nil, fmt.Errorf("creating %s: %w", s.node, err)
	}
	s.id = session.SessionID()
	return s, nil
}

// Write changes the session's node once. If ctx ends first, so does the session.
func (s *Session) Write(ctx context.Context) error {
	defer s.conn.bound(ctx)()
	_, err := s.conn.zk.Set(s.node, nil, -1)
	return err
}

// eagerHost asks for a pause only once ctx has ended: it is in a pause that the
// library notices that it has been closed.
type eagerHost struct {
	oneHost
	ctx context.Context
}

func (h *eagerHost) Next() (server string, pause bool) { return "", h.ctx.Err() != nil }
