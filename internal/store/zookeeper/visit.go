package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
)

var _ store.Visitor = (*driver)(nil)

// visit speaks to the pods of an old ensemble.
type visit struct {
	changer
	driver *driver
	old    member.OldCluster
	own    func() store.Process
	pods   []*host
	// leader is the pod that last said that it led.
	leader atomic.Int32
}

// host is one of those pods, with a guest's session.
type host struct {
	door
	name string

	mu      sync.Mutex
	session *session
	// role lasts as long as the session, since a server that takes another ends all its connections.
	role   role
	closed bool
	// size is zero if the pod does not tell.
	size atomic.Int64
}

// Visit implements store.Visitor.
func (d *driver) Visit(old member.OldCluster, own func() store.Process) store.Visit {
	v := &visit{driver: d, old: old, own: own}
	v.changer = v.change
	for _, name := range old.Hosts {
		v.pods = append(v.pods, &host{name: name, door: d.doorAt(net.JoinHostPort(name, strconv.Itoa(old.ClientPort)), d.VisitorTLS())})
	}
	return v
}

func (v *visit) Close() {
	for _, h := range v.pods {
		h.mu.Lock()
		if h.closed = true; h.session != nil {
			h.session.conn.Close()
			h.session.hangUp()
		}
		h.mu.Unlock()
	}
}

func (h *host) open(ctx context.Context) (*session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, zk.ErrClosing
	case h.session != nil && h.session.ended.Err() == nil:
		return h.session, nil
	}
	conn, err := h.dial(ctx)
	if err == nil {
		h.session, err = newSession(context.WithoutCancel(ctx), conn)
	}
	if err != nil {
		return nil, err
	}
	h.session.guest, h.role = true, role{}
	return h.session, nil
}

// currentRole spares the server a connection, and its handshake, at each look.
func (h *host) currentRole(ctx context.Context) (role, error) {
	h.mu.Lock()
	known, s := h.role, h.session
	h.mu.Unlock()
	if s != nil && s.ended.Err() == nil && known.serves() {
		return known, nil
	}
	known, err := h.askRole(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.session == s {
		h.role = known
	}
	return known, err
}

// measure is for the checks, which have more time than a look.
func (h *host) measure(ctx context.Context) {
	if size, err := h.askSize(ctx); err == nil {
		h.size.Store(size)
	}
}

func (v *visit) Look(ctx context.Context) member.Survey {
	ctx, cancel := context.WithTimeout(ctx, quorumTime)
	defer cancel()
	return store.Survey(v.old.Hosts, func(i int) (member.OldPod, *member.Status) {
		pod, status := v.pods[i].look(ctx)
		if status != nil && status.Leader != "" {
			v.leader.Store(int32(i)) //nolint:gosec // there are few
		}
		return pod, status
	})
}

func (h *host) look(ctx context.Context) (member.OldPod, *member.Status) {
	role, err := h.currentRole(ctx)
	pod := member.OldPod{Version: role.version, Problem: "it is not in touch with a quorum"}
	switch {
	case err != nil && strings.Contains(err.Error(), "remote error: tls"):
		pod.Problem = "it refuses Quorate's certificate; name its clients' CA in spec.tls.caSecret, or a client's certificate in spec.tls.clientSecret"
	case errors.Is(err, io.EOF):
		pod.Problem = "it does not answer srvr"
	case err != nil:
		pod.Problem = store.Cause(err)
	case role.mode == "standalone":
		pod.Problem = "it is a standalone server, which nothing can follow; give it standaloneEnabled=false, a line server.1 and a myid"
	}
	if !role.serves() || role.mode == "standalone" {
		return pod, nil
	}
	var m membership
	s, err := h.open(ctx)
	if err == nil {
		m, err = s.membership(ctx)
	}
	if err != nil {
		if passing(err) == "" {
			pod.Problem = store.Cause(err)
		}
		return pod, nil
	}
	// A session's ID begins with its server's.
	self := ensemble.ID(uint64(s.conn.SessionID()) >> 56) //nolint:gosec // one byte is left
	pod.Member = self.Member()
	server, listed := m.config.Find(self)
	if !listed || !server.Votes() {
		pod.Problem = "it is not a voter"
		return pod, nil
	}
	if wildcard := server.Host(); net.ParseIP(wildcard).IsUnspecified() && m.config.Version == 0 {
		// In a static list a server often stands for itself so.
		server.Address = h.name + server.Address[strings.Index(server.Address, wildcard)+len(wildcard):]
		m.config = m.config.With(ensemble.Server{ID: self, Address: strings.Replace(server.Address, "]", "", 1)})
	}
	status := &member.Status{
		Member: pod.Member, Version: role.version, NoHandOver: true, InQuorum: true, Members: m.list(),
		Position: member.Position(s.applied()), Size: h.size.Load(),
	}
	if pod.Problem = ""; role.leads() {
		status.Leader = status.Member
	}
	return pod, status
}

// change goes through the seat's own server once that runs, since the others take its word for a super user.
// Until then a guest's rights are enough, which are to keep the roster.
func (v *visit) change(ctx context.Context, what string, apply edit) error {
	if p, runs := v.own().(*process); runs {
		if seen, _ := p.contact.latest(); seen.session != nil {
			return p.change(ctx, what, apply)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	s, err := v.pods[v.leader.Load()].open(ctx)
	if err != nil {
		return member.NotNow("%s: %s", what, store.Cause(err))
	}
	if err = s.attempt(ctx, apply); errors.Is(err, zk.ErrNoAuth) {
		return fmt.Errorf("%s: only a super user may change the old cluster's list, and no new server runs that could; do it there as one, with reconfig", what)
	}
	return verdict(what, err)
}

// Freeze is not to be had: ZooKeeper cannot be told to refuse writes.
func (*visit) Freeze(context.Context, bool) error { return errors.ErrUnsupported }
