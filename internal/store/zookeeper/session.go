package zookeeper

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

const (
	superUser = "super"
	// ownTree is ZooKeeper's own node, which always exists.
	ownTree = "/zookeeper"

	sessionTimeout = 10 * time.Second
	// maxPacket is ample for a list of servers. The library's default is 1.5 MiB, twice.
	maxPacket = 64 << 10
)

// session is a client's session on one connection. ZooKeeper drops every
// connection when its role changes, so the role is good for as long as this is.
type session struct {
	conn *zk.Conn
	wire *wire
	// ended is done once the connection is.
	ended context.Context //nolint:containedctx // it is the session's lifetime
	leads bool
	// guest means that it is with an old cluster, and has no more rights than any client.
	guest bool
	// began is how far the server had got when the session was ready.
	began txnlog.Zxid
}

// newSession takes over a connection. It never dials another.
func newSession(ctx context.Context, conn net.Conn) (*session, error) {
	ended, end := context.WithCancel(ctx)
	s := &session{wire: &wire{Conn: conn}, ended: ended}
	once := &oneConnection{conn: s.wire}
	var err error
	s.conn, _, err = zk.Connect([]string{conn.RemoteAddr().String()}, sessionTimeout,
		zk.WithHostProvider(once), zk.WithDialer(once.dial), zk.WithLogger(once), zk.WithLogInfo(false),
		zk.WithMaxBufferSize(maxPacket), zk.WithMaxConnBufferSize(maxPacket),
		zk.WithEventCallback(func(e zk.Event) {
			if e.State == zk.StateDisconnected || e.State == zk.StateExpired {
				end()
			}
		}))
	if err != nil {
		end()
		return nil, errors.Join(err, conn.Close())
	}
	context.AfterFunc(ended, func() {
		s.hangUp()
		s.conn.Close()
	})
	return s, nil
}

func (s *session) hangUp() { _ = s.wire.Close() }

// applied is how far the server had got when it last answered.
func (s *session) applied() txnlog.Zxid { return txnlog.Zxid(s.wire.zxid.Load()) }

// ask gives one of the library's calls a context. A call that is abandoned still
// holds up the later ones, which are answered in order.
func ask[T any](ctx context.Context, s *session, call func(*zk.Conn) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		value, err := call(s.conn)
		answers <- answer{value, err}
	}()
	var none T
	select {
	case a := <-answers:
		return a.value, a.err
	case <-s.ended.Done():
		return none, zk.ErrConnectionClosed
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// do is ask for a call without a result.
func (s *session) do(ctx context.Context, call func(*zk.Conn) error) error {
	_, err := ask(ctx, s, func(c *zk.Conn) (struct{}, error) { return struct{}{}, call(c) })
	return err
}

// commit has a quorum log a transaction that changes nothing.
func (s *session) commit(ctx context.Context) error {
	return s.do(ctx, func(c *zk.Conn) error {
		_, err := c.Multi(&zk.CheckVersionRequest{Path: ownTree, Version: -1})
		return err
	})
}

// catchUp returns once the server has applied all that its leader had proposed.
// It logs nothing, and on an idle leader it asks nobody.
func (s *session) catchUp(ctx context.Context) error {
	return s.do(ctx, func(c *zk.Conn) error {
		_, err := c.Sync(ownTree)
		return err
	})
}

// oneConnection keeps the library from resolving, redialling and logging.
type oneConnection struct {
	conn net.Conn
	used atomic.Bool
}

func (o *oneConnection) dial(string, string, time.Duration) (net.Conn, error) {
	if o.used.Swap(true) {
		return nil, net.ErrClosed
	}
	return o.conn, nil
}

// Next makes the library pause before a second dial, in which time it is closed.
func (o *oneConnection) Next() (server string, pause bool) { return "", o.used.Load() }
func (*oneConnection) Init([]string) error                 { return nil }
func (*oneConnection) Len() int                            { return 1 }
func (*oneConnection) Connected()                          {}
func (*oneConnection) Printf(string, ...any)               {}

// wire notes the zxid in each reply, which the library keeps to itself. Asking
// for it would cost a TLS handshake and a line of log at every poll.
type wire struct {
	net.Conn
	packet  bytes.Buffer
	greeted bool
	zxid    atomic.Int64
}

// Read takes in a packet at a time: a length, then a request number and a zxid.
func (w *wire) Read(p []byte) (int, error) {
	if w.packet.Len() == 0 {
		if _, err := io.CopyN(&w.packet, w.Conn, 4); err != nil {
			return 0, err
		}
		length := binary.BigEndian.Uint32(w.packet.Bytes())
		if length < 16 || length > maxPacket {
			return 0, errors.New("not a reply of ZooKeeper's")
		}
		if _, err := io.CopyN(&w.packet, w.Conn, int64(length)); err != nil {
			return 0, err
		}
		if w.greeted { // the first packet is the session's own, and has another form
			w.zxid.Store(max(w.zxid.Load(), int64(binary.BigEndian.Uint64(w.packet.Bytes()[8:])))) //nolint:gosec // it is signed
		}
		w.greeted = true
	}
	return w.packet.Read(p)
}
