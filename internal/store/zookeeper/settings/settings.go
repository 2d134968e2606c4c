// Package settings is what the operator's description of ZooKeeper and the
// agent's driver for it have in common. It links neither Kubernetes nor a client.
package settings

// Name is ZooKeeper's value for member.Config.Store, and its container's name.
const Name = "zookeeper"

// The ports on which a member listens.
const (
	ClientPort   = 2181
	QuorumPort   = 2888
	ElectionPort = 3888
)

const (
	// MemoryEnv holds the container's memory limit in bytes. Without a limit,
	// Kubernetes gives all that the node has.
	MemoryEnv = "QUORATE_MEMORY_LIMIT"
	// AdminKeystore is the admin certificate with its key, as Java takes them.
	// The driver keeps it in member.ScratchDir.
	AdminKeystore = "zookeeper/admin.pem"
)

// Settings travel as member.Config.Settings. Fields are only ever added.
type Settings struct {
	// Config are the user's lines of zoo.cfg.
	Config map[string]string `json:"config,omitempty"`
	// JVMOptions are the user's, one argument each.
	JVMOptions []string `json:"jvmOptions,omitempty"`
	// MemoryLimited means that the spec has a memory limit, all of which is ours to use.
	MemoryLimited bool `json:"memoryLimited,omitempty"`
}
