// Package settings is what the operator's description of etcd and the agent's
// driver for it have in common. It links neither Kubernetes nor etcd.
package settings

// Name is etcd's value for member.Config.Store, and its container's name.
const Name = "etcd"

// The ports on which a member listens.
const (
	ClientPort  = 2379
	PeerPort    = 2380
	MetricsPort = 2381
	// PlainPeerPort is open only in a takeover of peers that speak plain text.
	PlainPeerPort = 2382
)

// CompactionMode says how etcd drops old revisions.
type CompactionMode string

// The modes of compaction.
const (
	Periodic CompactionMode = "Periodic"
	Revision CompactionMode = "Revision"
	Disabled CompactionMode = "Disabled"
)

// Settings travel as member.Config.Settings. Fields are only ever added.
type Settings struct {
	QuotaBytes     int64          `json:"quotaBytes"`
	CompactionMode CompactionMode `json:"compactionMode"`
	// CompactionRetention is a duration if Periodic, and a count if Revision.
	CompactionRetention string `json:"compactionRetention,omitempty"`
	ExtensiveMetrics    bool   `json:"extensiveMetrics,omitempty"`
	// Flags are the user's, without the leading dashes.
	Flags map[string]string `json:"flags,omitempty"`
}
