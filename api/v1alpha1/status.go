package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of a cluster's conditions.
const (
	// ConditionReady: the cluster matches its released spec and every member is well.
	ConditionReady = "Ready"
	// ConditionAvailable: a quorum commits writes.
	ConditionAvailable = "Available"
	// ConditionDegraded: fewer failures are tolerated than the spec's size allows.
	ConditionDegraded = "Degraded"
	// ConditionReconciling: a step is under way.
	ConditionReconciling = "Reconciling"
	// ConditionStalled: a step has missed its deadline or needs an outside change. Never true with Reconciling.
	ConditionStalled = "Stalled"
	// ConditionRolloutPending: changes wait for AnnotationRollout.
	ConditionRolloutPending = "RolloutPending"
	// ConditionPaused: spec.paused is set.
	ConditionPaused = "Paused"
	// ConditionSpaceLow: a volume or a quota is close to full. It has no bearing on Ready.
	ConditionSpaceLow = "SpaceLow"
	// ConditionBackupHealthy: the archive is current and its last drill passed. Absent without spec.backup.
	ConditionBackupHealthy = "BackupHealthy"
)

// ClusterStatus is a report, derived afresh on each pass. Losing it loses nothing else.
type ClusterStatus struct {
	// The `metadata.generation` that this status describes, or -1 before the first pass.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The number of members.
	// +optional
	Replicas int32 `json:"replicas"`

	// The number of members that vote and serve clients.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// A label selector for the members' pods.
	// +optional
	Selector string `json:"selector,omitempty"`

	// The version that the members really run; the oldest, if they differ.
	// +optional
	Version string `json:"version,omitempty"`

	// The name of the member that leads.
	// +optional
	Leader string `json:"leader,omitempty"`

	// How many more members may fail before the quorum is lost.
	// +optional
	Tolerates int32 `json:"tolerates"`

	// The name of the cluster's current history. Founding, a restore and a recovery each start a new one.
	// +optional
	Incarnation string `json:"incarnation,omitempty"`

	// The name of the Service for clients.
	// +optional
	ServiceName string `json:"serviceName,omitempty"`

	// The Secret with all that a client needs, per the Service Binding specification.
	// +optional
	Binding *Binding `json:"binding,omitempty"`

	// The error of the latest pass, deletion included. A pass that succeeds clears it.
	// +optional
	LastError string `json:"lastError,omitempty"`

	// Each seat, and each entry of the store's member list that has none.
	// +optional
	// +listType=atomic
	Members []MemberStatus `json:"members,omitempty"`

	// For each use, the certificate in the cluster's Secrets that expires first.
	// +optional
	// +listType=atomic
	Certificates []CertificateStatus `json:"certificates,omitempty"`

	// What the archive holds. It is absent without `spec.backup`.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`

	// The way back to a quorum, for as long as there is none.
	// +optional
	Recovery *RecoveryStatus `json:"recovery,omitempty"`

	// `Ready`: the cluster matches its released spec and every member is well, or
	// it has finished hibernating. `Available`: a quorum commits writes. `Degraded`:
	// fewer failures are tolerated than the spec's size allows. `Reconciling`:
	// a step is under way. `Stalled`: a step has missed its deadline or needs an
	// outside change. `RolloutPending`: changes wait for the annotation
	// `quorate.dev/rollout: now`. `Paused`: `spec.paused` is set. `SpaceLow`: a volume
	// or a quota is close to full, which has no bearing on `Ready`. `BackupHealthy`, only
	// with `spec.backup`: the archive is current and its last drill passed.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Binding names a Secret in the cluster's namespace.
type Binding struct {
	// The Secret's name.
	Name string `json:"name"`
}

// CertificateStatus is the life of a certificate.
type CertificateStatus struct {
	// `peer` for those that members show each other, `server` for those that they
	// show clients, `client` for the one in the client Secret, and `ca` for the CAs.
	Use CertificateUse `json:"use"`

	// When it was issued.
	Issued metav1.Time `json:"issued"`

	// When it expires.
	Expires metav1.Time `json:"expires"`
}

// CertificateUse says what a certificate is for.
type CertificateUse string

// The values of CertificateUse.
const (
	CertificatePeer   CertificateUse = "peer"
	CertificateServer CertificateUse = "server"
	CertificateClient CertificateUse = "client"
	CertificateCA     CertificateUse = "ca"
)

// MemberStatus is the state of one member.
type MemberStatus struct {
	// The seat's name, such as `main-0`. Its pod is `main-0-0`.
	Name string `json:"name"`

	// The member's identity, as the store's own tools spell it.
	// +optional
	ID string `json:"id,omitempty"`

	// `Leader`, `Follower` or `Learner`; absent while it has none.
	// +optional
	Role MemberRole `json:"role,omitempty"`

	// `Ready`: it votes and serves. `Starting`: its pod or store is coming up.
	// `Joining`: it is being added. `Down`: it does not serve, and nothing is
	// known against its data. `Leaving`: it is being removed. `DataLost`: its
	// disk is gone or empty. `Damaged`: its data is unusable. `Foreign`: its
	// disk holds someone else's data. `Stranded`: its node or volume is out of
	// reach. `Hibernated`: `replicas` is 0. `Old`: it belongs to the cluster that
	// is being taken over. `Stranger`: the store lists it, but
	// it has no seat.
	// +optional
	State MemberState `json:"state,omitempty"`

	// The cause of a state other than `Ready`.
	// +optional
	Message string `json:"message,omitempty"`

	// The node that its pod is on.
	// +optional
	Node string `json:"node,omitempty"`

	// That node's zone.
	// +optional
	Zone string `json:"zone,omitempty"`

	// The version of the store that it runs.
	// +optional
	Version string `json:"version,omitempty"`

	// How many log entries it is behind the leader.
	// +optional
	Lag int64 `json:"lag"`

	// The size of its data.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// How often its store has been restarted in the current pod.
	// +optional
	Restarts int32 `json:"restarts"`
}

// MemberRole is a member's part in consensus.
type MemberRole string

// The values of MemberRole.
const (
	RoleLeader   MemberRole = "Leader"
	RoleFollower MemberRole = "Follower"
	RoleLearner  MemberRole = "Learner"
)

// MemberState sums up how a member is.
type MemberState string

// The values of MemberState, which MemberStatus.State explains.
const (
	MemberReady      MemberState = "Ready"
	MemberStarting   MemberState = "Starting"
	MemberJoining    MemberState = "Joining"
	MemberDown       MemberState = "Down"
	MemberLeaving    MemberState = "Leaving"
	MemberDataLost   MemberState = "DataLost"
	MemberDamaged    MemberState = "Damaged"
	MemberForeign    MemberState = "Foreign"
	MemberStranded   MemberState = "Stranded"
	MemberHibernated MemberState = "Hibernated"
	MemberStranger   MemberState = "Stranger"
	MemberOld        MemberState = "Old"
)
