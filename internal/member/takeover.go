package member

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// In a takeover the agents speak to a cluster that something else runs: the old cluster.

// These are in TLSDir during a takeover.
const (
	// OldClusterFile holds an OldCluster as JSON.
	OldClusterFile = "old-cluster.json"
	// OldCertFile and OldKeyFile, if they are there, are shown to the old cluster in place of AdminCertFile.
	OldCertFile = "old-client.crt"
	OldKeyFile  = "old-client.key"
	// AcceptPlainFile has a store take peers that speak plain text, besides those with TLS.
	AcceptPlainFile = "accept-plain"
	// DialPlainFile has it speak plain text to its peers, and they to it.
	DialPlainFile = "dial-plain"
)

// OldCluster says where the old cluster is.
type OldCluster struct {
	// Hosts are those of its pods, by ordinal.
	Hosts      []string `json:"hosts"`
	ClientPort int      `json:"clientPort"`
	// Guests is how many agents keep a connection to each pod.
	Guests int `json:"guests,omitempty"`
	// Names are those by which clients may know it.
	Names []string `json:"names,omitempty"`
	// PeerCA means that PeerCAFile has the CA of its peers. Otherwise they should speak plain text.
	PeerCA bool `json:"peerCA,omitempty"`
	// Check asks for Findings. Joined means that the agent's own store shares a list with it.
	Check  bool `json:"check,omitempty"`
	Joined bool `json:"joined,omitempty"`
}

// ReadOldCluster returns nil unless a takeover is under way.
func ReadOldCluster(dir string) (*OldCluster, error) {
	text, err := os.ReadFile(filepath.Join(dir, OldClusterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // that is no error
	} else if err != nil {
		return nil, err
	}
	var old OldCluster
	return &old, json.Unmarshal(text, &old)
}

// Survey is what an agent has just seen of the old cluster.
type Survey struct {
	// Edition is that of the files by which the agent has looked.
	Edition string `json:"edition"`
	// Pods are by ordinal.
	Pods []OldPod `json:"pods"`
	// Status is the word of the best informed pod that is in a quorum, or nil. It names the leader if any pod does.
	Status *Status `json:"status,omitempty"`
	// Freezes means that the store knows the command Freeze, and Frozen that it is in force.
	Freezes bool `json:"freezes,omitempty"`
	Frozen  bool `json:"frozen,omitempty"`
	// Findings are nil unless they were asked for, and are a few seconds old.
	Findings *Findings `json:"findings,omitempty"`
}

// OldPod is one pod of the old cluster.
type OldPod struct {
	// Member is empty unless it answers.
	Member  ID     `json:"member,omitempty"`
	Version string `json:"version,omitempty"`
	// Problem says why it is not a voter in touch with a quorum, and is otherwise empty.
	Problem string `json:"problem,omitempty"`
}

// Findings are what stands in the way of a takeover. Each says what to do.
type Findings struct {
	// Obstacle must be put right first.
	Obstacle string `json:"obstacle,omitempty"`
	// Unjoinable is why its data can only be copied.
	Unjoinable string `json:"unjoinable,omitempty"`
}

func (s *Survey) differs(old *Survey) bool {
	if s == nil || old == nil {
		return s != old
	}
	if (s.Findings == nil) != (old.Findings == nil) || s.Findings != nil && *s.Findings != *old.Findings {
		return true
	}
	return s.Edition != old.Edition || s.Frozen != old.Frozen || !slices.Equal(s.Pods, old.Pods) || s.Status.differs(old.Status)
}
