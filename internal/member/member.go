// Package member is the protocol between the operator and the agents: how an
// agent is configured, what it reports and what it can be told. It knows no
// store and no Kubernetes.
//
// A new operator meets old agents, so the wire format only ever gains fields.
package member

import "slices"

// Protocol is the version of the wire format.
const Protocol = 1

// ID is a member's identity in its store, spelled as the store's own tools do.
type ID string

// DiskID names one disk, from when it is found empty until it is emptied again.
type DiskID string

// Incarnation names one history of a cluster.
type Incarnation string

// Position is a point in a store's log. Later is larger.
type Position uint64

// Member is an entry of the store's member list.
type Member struct {
	ID ID `json:"id,omitempty"`
	// Host is where peers dial the member: a DNS name without scheme or port.
	Host string `json:"host"`
	// Address is how they dial it, as its store spells that. It is empty for the usual way.
	Address string `json:"address,omitempty"`
	Learner bool   `json:"learner,omitempty"`
	// Started is false for a member that was added but has never run.
	Started bool `json:"started,omitempty"`
}

// List is a store's member list.
type List []Member

// ByID finds a member by its identity.
func (l List) ByID(id ID) (Member, bool) {
	return l.first(func(m Member) bool { return m.ID == id })
}

// ByHost finds a member by its address.
func (l List) ByHost(host string) (Member, bool) {
	return l.first(func(m Member) bool { return m.Host == host })
}

func (l List) first(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(l, match); i >= 0 {
		return l[i], true
	}
	return Member{}, false
}

// Voters returns the sorted identities of the members that vote.
func (l List) Voters() []ID {
	var ids []ID
	for _, m := range l {
		if !m.Learner {
			ids = append(ids, m.ID)
		}
	}
	slices.Sort(ids)
	return ids
}
