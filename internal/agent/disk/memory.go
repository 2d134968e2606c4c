package disk

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// Memory is what an agent remembers of its cluster: how far each member had
// got, and whom to ask about that.
type Memory struct {
	Incarnation member.Incarnation `json:"incarnation"`
	Marks       member.Marks       `json:"marks"`
	// Peers is the last known member list, with this seat's own member.
	Peers member.List `json:"peers"`
	// PeersAt is the position at which a quorum gave that list, or zero.
	PeersAt member.Position `json:"-"`
	// Tenant is who sits in this seat, according to the best informed peer.
	Tenant Tenant `json:"-"`
}

// Tenant is the member that a seat had at some position.
type Tenant struct {
	Member member.ID
	At     member.Position
}

// Supplants returns the evidence that a member whose log ends at end has since
// been replaced in its seat, or "". The others forget such a member's mark.
func (t Tenant) Supplants(id member.ID, end member.Position) string {
	if !differ(t.Member, id) || t.At <= end {
		return ""
	}
	return fmt.Sprintf("it holds member %s, which the cluster has replaced with %s", id, t.Member)
}

// Observe takes in the status of this seat's store.
func (m *Memory) Observe(status member.Status) {
	switch {
	case status.InQuorum:
		m.Peers, m.PeersAt = slices.Clone(status.Members), status.Durable
		maps.DeleteFunc(m.Marks, func(id member.ID, _ member.Position) bool { return m.unlisted(id) })
	case len(m.Peers) == 0:
		m.Peers = slices.Clone(status.Members)
	}
	m.Raise(status.Member, status.Durable)
}

// Raise lifts one member's mark.
func (m *Memory) Raise(id member.ID, to member.Position) {
	if id == "" || to <= m.Marks[id] {
		return
	}
	if m.Marks == nil {
		m.Marks = member.Marks{}
	}
	m.Marks[id] = to
}

// Hear takes in another agent's marks, and reports whether they are of this
// incarnation. Marks of unlisted members other than self are dropped, or agents
// would pass them back and forth for ever.
func (m *Memory) Hear(g member.Gossip, self member.Member) bool {
	if g.Incarnation != m.Incarnation {
		return false
	}
	if tenant, ok := g.Members.ByHost(self.Host); ok && g.At > m.Tenant.At {
		m.Tenant = Tenant{Member: tenant.ID, At: g.At}
	}
	for id, position := range g.Marks {
		if id == self.ID || !m.unlisted(id) {
			m.Raise(id, position)
		}
	}
	return true
}

// Recall takes in what was saved on the volume, which may be older than m.
func (m *Memory) Recall(saved Memory) {
	if saved.Incarnation != m.Incarnation {
		return
	}
	if len(m.Peers) == 0 {
		m.Peers = slices.Clone(saved.Peers)
	}
	for id, position := range saved.Marks {
		m.Raise(id, position)
	}
}

// Gossip returns a copy of the marks, for telling another agent.
func (m *Memory) Gossip() member.Gossip {
	return member.Gossip{Incarnation: m.Incarnation, Marks: maps.Clone(m.Marks), Members: slices.Clone(m.Peers), At: m.PeersAt}
}

// unlisted is false while the list is unknown, or names founders by host only.
func (m *Memory) unlisted(id member.ID) bool {
	_, listed := m.Peers.ByID(id)
	_, nameless := m.Peers.ByID("")
	return len(m.Peers) > 0 && !listed && !nameless
}
