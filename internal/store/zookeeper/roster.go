package zookeeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
)

const (
	configNode = ownTree + "/config"
	// rosterNode is made for the first learner. Only a super user may change it.
	rosterNode = ownTree + "/quorate"
	// rosterFormat is the version of its content. New fields alone do not raise it.
	rosterFormat = 1
)

// roster is the part of the member list that ZooKeeper has no place for. It is a
// stored format.
//
// A learner is a server that the configuration does not name, which ZooKeeper lets
// follow without a vote. One reconfiguration makes it a voter on the connection
// that it has. An observer would have to reconnect, and could not be promoted
// where its own vote is needed.
type roster struct {
	Format int `json:"format"`
	// Last is the latest ID given out, so that a removed member's is not the next.
	Last     ensemble.ID `json:"last"`
	Learners []learner   `json:"learners,omitempty"`
}

type learner struct {
	ID   ensemble.ID `json:"id"`
	Host string      `json:"host"`
	// Started is set by the learner's own agent, once it has caught up.
	Started bool `json:"started,omitempty"`
}

func (r roster) without(id ensemble.ID) roster {
	r.Learners = slices.DeleteFunc(slices.Clone(r.Learners), func(l learner) bool { return l.ID == id })
	return r
}

func (r roster) started(id ensemble.ID) roster {
	r.Learners = slices.Clone(r.Learners)
	for i, l := range r.Learners {
		r.Learners[i].Started = l.Started || l.ID == id
	}
	return r
}

// membership is one reading of both halves of the list.
type membership struct {
	config ensemble.Config
	roster roster
	// node describes the roster's node, and is nil if there is none.
	node *zk.Stat
}

// membership reads what a quorum has committed. The roster comes first: a
// promotion leaves it last, so no member can slip between the two reads.
func (s *session) membership(ctx context.Context) (membership, error) {
	if err := s.catchUp(ctx); err != nil {
		return membership{}, err
	}
	return ask(ctx, s, func(c *zk.Conn) (m membership, err error) {
		text, node, err := c.Get(rosterNode)
		if err == nil {
			m.node = node
			// One that is garbled costs its learners a fresh start, and the voters nothing.
			if json.Unmarshal(text, &m.roster) != nil {
				m.roster = roster{}
			}
		} else if !errors.Is(err, zk.ErrNoNode) {
			return m, err
		}
		if text, _, err = c.Get(configNode); err != nil {
			return m, err
		}
		m.config, err = ensemble.Parse(string(text))
		return m, err
	})
}

// guardRoster closes the roster's parent, whose ACL says who may create or delete it, and a roster that a guest has made.
func (s *session) guardRoster(ctx context.Context) error {
	return s.do(ctx, func(c *zk.Conn) error {
		for _, node := range []string{ownTree, rosterNode} {
			want := zk.WorldACL(zk.PermRead)
			acl, _, err := c.GetACL(node)
			if err == nil && !slices.Equal(acl, want) {
				_, err = c.SetACL(node, want, -1)
			}
			if err != nil && !errors.Is(err, zk.ErrNoNode) {
				return err
			}
		}
		return nil
	})
}

// editRoster fails if the roster has changed since m was read.
func (s *session) editRoster(ctx context.Context, m membership, next roster) error {
	if m.roster.Format > rosterFormat {
		return fmt.Errorf("%s has format %d, and this agent writes only %d", rosterNode, m.roster.Format, rosterFormat)
	}
	next.Format, next.Last = rosterFormat, cmp.Or(next.Last, m.lastID())
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.do(ctx, func(c *zk.Conn) (err error) {
		if rights := int32(zk.PermRead); m.node == nil {
			if s.guest {
				rights = zk.PermAll
			}
			_, err = c.Create(rosterNode, text, 0, zk.WorldACL(rights))
		} else {
			_, err = c.Set(rosterNode, text, m.node.Version)
		}
		return err
	})
}

// list takes the configuration's word over the roster's. Someone else's observer
// counts as a learner.
func (m membership) list() member.List {
	var list member.List
	for _, s := range m.config.Servers {
		entry := member.Member{ID: s.ID.Member(), Host: s.Host(), Learner: !s.Votes(), Started: true}
		if s != ensemble.Voter(s.ID, s.Host()) && s != ensemble.Observer(s.ID, s.Host()) {
			entry.Address = s.Address
		}
		list = append(list, entry)
	}
	for _, l := range m.roster.Learners {
		if _, promoted := m.config.Find(l.ID); !promoted {
			list = append(list, member.Member{ID: l.ID.Member(), Host: l.Host, Learner: true, Started: l.Started})
		}
	}
	slices.SortFunc(list, func(a, b member.Member) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// serverOf is the inverse of list, for a voter.
func serverOf(id ensemble.ID, m member.Member) ensemble.Server {
	return ensemble.Server{ID: id, Address: cmp.Or(m.Address, ensemble.Voter(id, m.Host).Address)}
}

// lastID is the highest founder's until there is a roster.
func (m membership) lastID() ensemble.ID {
	return cmp.Or(m.roster.Last, m.config.Servers[len(m.config.Servers)-1].ID)
}

// nextID goes round, passing over those in use.
func (m membership) nextID() (ensemble.ID, error) {
	list, id := m.list(), max(0, m.lastID())
	for range ensemble.MaxID {
		id = id%ensemble.MaxID + 1
		if _, taken := list.ByID(id.Member()); !taken {
			return id, nil
		}
	}
	return 0, errors.New("every server ID is in use")
}
