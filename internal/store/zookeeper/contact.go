package zookeeper

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// redialPeriod applies until the port is open. After that each look costs Java
	// a TLS handshake, so lookPeriod applies, and the log says when to look sooner.
	redialPeriod = 50 * time.Millisecond
	lookPeriod   = 500 * time.Millisecond
	// upkeepPeriod is how often the data is measured and a leader commits something,
	// which is all that an idle ensemble logs. It finds a disk that has stopped.
	upkeepPeriod = time.Minute
)

var errStarting = errors.New("it has not opened its port yet")

// sight is what was last seen of the server.
type sight struct {
	// session is nil unless the server has committed a write for it.
	session *session
	// err is set if it did not answer at all.
	err     error
	version string
	size    int64
}

// contact holds the current sight, and wakes those who wait for the next.
type contact struct {
	mu      sync.Mutex
	sight   sight
	changed chan struct{}
}

func newContact() *contact {
	return &contact{sight: sight{err: errStarting}, changed: make(chan struct{})}
}

func (c *contact) update(edit func(*sight)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.sight)
	close(c.changed)
	c.changed = make(chan struct{})
}

// latest leaves out a session that has just ended.
func (c *contact) latest() (sight, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sight
	if s.session != nil && s.session.ended.Err() != nil {
		s.session = nil
	}
	return s, c.changed
}

// await returns a live session, or nil once ctx has ended.
func (c *contact) await(ctx context.Context) *session {
	for {
		s, changed := c.latest()
		if s.session != nil {
			return s.session
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// keepContact has a session whenever the server serves, until ctx ends.
func (p *process) keepContact(ctx context.Context) {
	for ctx.Err() == nil {
		role, err := p.driver.askRole(ctx)
		p.contact.update(func(s *sight) { s.session, s.err = nil, err })
		p.planned.Store(p.driver.outdated(err))
		// A crippled one would carry on from memory, which may be ahead of its disk.
		if p.planned.Load() || (err == nil || p.answered.Load()) && p.words.crippled() {
			p.child.Kill()
			return
		}
		pause := lookPeriod
		if err != nil && !p.answered.Load() {
			pause = redialPeriod
		}
		if role.serves() {
			if s, err := p.openSession(ctx); err == nil {
				p.keepSession(s)
				pause = redialPeriod
			}
		}
		select {
		case <-ctx.Done():
		case <-p.words.serves:
		case <-time.After(pause):
		}
	}
}

// openSession proves the quorum once. That also gives this member a transaction
// of the new epoch, so that positions can be compared.
func (p *process) openSession(ctx context.Context) (*session, error) {
	conn, err := p.driver.dial(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSession(ctx, conn)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	var role role
	err = s.do(ctx, func(c *zk.Conn) error { return c.AddAuth("digest", []byte(p.login)) })
	if err == nil {
		role, err = p.driver.askRole(ctx)
	}
	if err == nil && role.leads() && !p.driver.Joined() {
		err = s.guardRoster(ctx)
	}
	if err == nil {
		err = s.commit(ctx)
	}
	if seen, _ := p.contact.latest(); err == nil && seen.size == 0 {
		err = p.measure(ctx) // what serves has a size; after an election the last one will do
	}
	if err != nil {
		s.hangUp()
		return nil, err
	}
	s.leads, s.began = role.leads(), s.applied()
	p.contact.update(func(seen *sight) { seen.session, seen.version = s, role.version })
	return s, nil
}

// keepSession returns when the session ends.
func (p *process) keepSession(s *session) {
	for {
		select {
		case <-s.ended.Done():
			return
		case <-time.After(upkeepPeriod):
			p.Doubt()
		}
		if p.driver.outdated(p.measure(s.ended)) {
			s.hangUp()
		}
	}
}

func (p *process) measure(ctx context.Context) error {
	size, err := p.driver.askSize(ctx)
	if err == nil {
		p.contact.update(func(seen *sight) { seen.size = size })
	}
	return err
}
