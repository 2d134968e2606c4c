// Package disk gives a seat's volume an identity, and decides whether a store
// may start on it.
//
// The decisions (Judge, Admit, Interpret, Behind, Overtaken, Comparison and Memory) are pure, so that a
// simulator can run them against a model. Only Volume touches files. The
// package knows no particular store, no network and no Kubernetes.
package disk

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/quorate-dev/quorate/internal/member"
)

// Identity says which disk this is, and whose data it holds.
type Identity struct {
	Disk member.DiskID `json:"disk"`
	// Used is set before a store first starts on the disk. A used disk that is
	// found empty has therefore lost something, and gets a new ID.
	Used        bool               `json:"used"`
	Cluster     string             `json:"cluster"`
	Incarnation member.Incarnation `json:"incarnation"`
	Seat        string             `json:"seat"`
	// Member and ClusterID are the store's names, from when they are first known.
	Member    member.ID `json:"member,omitempty"`
	ClusterID string    `json:"clusterID,omitempty"`
	// Copy is set from a join until a comparison has upheld the data.
	Copy bool `json:"copy,omitempty"`
	// Diverged is the evidence that its data differs from a majority's, which the files themselves do not show.
	Diverged string `json:"diverged,omitempty"`
}

// NewID returns a random disk ID.
func NewID() member.DiskID {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return member.DiskID(hex.EncodeToString(id[:]))
}

// Blank returns the identity of an empty disk in the configured seat.
func Blank(config member.Config, id member.DiskID) Identity {
	return Identity{Disk: id, Cluster: config.Cluster, Incarnation: config.Incarnation, Seat: config.Seat}
}

// Claim returns the identity that must be on the disk before a store founds or
// joins on it. A founder does not know its member yet.
func (id Identity) Claim(self member.ID) Identity {
	id.Used, id.Member, id.Copy = true, self, self != ""
	return id
}

// Upheld returns the identity of data that a comparison has upheld.
func (id Identity) Upheld() Identity {
	id.Copy = false
	return id
}

// Learn fills in the store's names. One that is known is never replaced.
func (id Identity) Learn(self member.ID, clusterID string) Identity {
	if id.Member == "" {
		id.Member = self
	}
	if id.ClusterID == "" {
		id.ClusterID = clusterID
	}
	return id
}

func (id Identity) belongsTo(config member.Config) bool {
	return id.Incarnation == config.Incarnation && id.Seat == config.Seat
}

func (id Identity) disk(state member.DiskState, detail string) member.Disk {
	return member.Disk{ID: id.Disk, State: state, Detail: detail, Incarnation: id.Incarnation, Member: id.Member, Copy: id.Copy}
}
