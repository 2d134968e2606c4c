package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterOperation is a request that is carried out once. Those for one cluster
// run one at a time, oldest first, except that a restore or a recovery goes ahead
// of those that wait for a quorum. No other costs the cluster its quorum.
// Deleting one cancels what is left of it, where that is safe.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=quorate
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type ClusterOperation struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// What to do. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; create another ClusterOperation"
	Spec ClusterOperationSpec `json:"spec"`

	// How far it has got.
	// +optional
	Status ClusterOperationStatus `json:"status,omitzero"`
}

// ClusterOperationList is a list of ClusterOperations.
//
// +kubebuilder:object:root=true
type ClusterOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterOperation `json:"items"`
}

// ClusterOperationSpec names a cluster and exactly one action.
//
// +kubebuilder:validation:XValidation:rule="[has(self.restart), has(self.replace), has(self.moveLeader), has(self.defragment), has(self.rotateCA), has(self.backup), has(self.drill), has(self.recover), has(self.restore)].filter(set, set).size() == 1",message="must have exactly one of restart, replace, moveLeader, defragment, rotateCA, backup, drill, recover and restore"
// +kubebuilder:validation:XValidation:rule="!has(self.defragment) || self.cluster.kind == 'EtcdCluster'",fieldPath=".defragment",message="only an EtcdCluster needs defragmenting"
type ClusterOperationSpec struct {
	// The cluster, in this namespace.
	// +required
	Cluster ClusterReference `json:"cluster"`

	// Gives members new pods, one at a time: those that are down first, the leader last.
	// +optional
	Restart *Restart `json:"restart,omitempty"`

	// Puts a new member, on a new volume, in the place of one.
	// +optional
	Replace *Replace `json:"replace,omitempty"`

	// Has another member lead.
	// +optional
	MoveLeader *MoveLeader `json:"moveLeader,omitempty"`

	// Defragments the members of an EtcdCluster, one at a time and the leader last.
	// +optional
	Defragment *Defragment `json:"defragment,omitempty"`

	// Replaces the CAs that Quorate has made, in two steps.
	// +optional
	RotateCA *RotateCA `json:"rotateCA,omitempty"`

	// Takes a full snapshot now. It needs `spec.backup`.
	// +optional
	Backup *TakeBackup `json:"backup,omitempty"`

	// Holds a drill now. It needs `spec.backup`.
	// +optional
	Drill *Drill `json:"drill,omitempty"`

	// Runs the plan in the cluster's `status.recovery`.
	// +optional
	Recover *Recover `json:"recover,omitempty"`

	// Replaces the cluster's data with a point of its archive, or with nothing.
	// The Service and the credentials stay. It works with no quorum.
	// +optional
	Restore *Restore `json:"restore,omitempty"`
}

// ClusterReference names a cluster.
type ClusterReference struct {
	// The cluster's kind.
	// +required
	// +kubebuilder:validation:Enum=EtcdCluster;ZooKeeperCluster
	Kind string `json:"kind"`

	// The cluster's name.
	// +required
	// +kubebuilder:validation:MaxLength=49
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')",message="must be a cluster's name: lower-case letters, digits and '-', starting with a letter"
	Name string `json:"name"`
}

// Restart is the action that makes pods anew.
type Restart struct {
	// The member's name, such as `main-0`. Leave it out for all of them.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Member string `json:"member,omitempty"`
}

// Replace is the action that rebuilds a member from its peers.
type Replace struct {
	// The member's name, such as `main-0`. One that serves stays until its
	// successor votes, and either way so does its volume.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Member string `json:"member"`

	// Says that this member's data is the wrong one, when the members differ and no
	// majority agrees. The others' data then prevails. Without it, no member is replaced in such a dispute.
	// +optional
	WrongData bool `json:"wrongData,omitempty"`
}

// MoveLeader is the action that changes the leader.
type MoveLeader struct {
	// The member that is to lead. Leave it out for any other. ZooKeeper cannot
	// be told whom to elect, so there it must be left out, and the leader is restarted.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	To string `json:"to,omitempty"`
}

// Defragment is the action that shrinks the members' files.
type Defragment struct{}

// RotateCA is the action that has new CAs trusted and signing, while clients of the old ones go on working.
type RotateCA struct {
	// Takes the second step instead: the old CAs are dropped, and their clients shut out.
	// +optional
	Finish bool `json:"finish,omitempty"`
}

// TakeBackup is the action that adds a snapshot to the archive.
type TakeBackup struct{}

// Drill is the action that proves that the archive can be restored.
type Drill struct{}

// Recover is the action that founds the cluster anew on the newest data that is left.
type Recover struct {
	// The plan's `id`. The operation fails if the plan has changed before the old members are fenced.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Plan string `json:"plan"`
}

// Restore is the action that takes a cluster back. The point is built and
// verified before any live data is touched.
//
// +kubebuilder:validation:XValidation:rule="!has(self.empty) || !self.empty || !(has(self.time) || has(self.revision) || (has(self.sourceIncarnation) && size(self.sourceIncarnation) > 0))",fieldPath=".empty",message="cannot go with a time, a revision or a sourceIncarnation"
type Restore struct {
	// The cluster's `status.incarnation`. The operation fails on any other, so
	// one that is applied a second time does no harm.
	// +required
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="must be the cluster's status.incarnation"
	Replaces IncarnationName `json:"replaces"`

	Target `json:",inline"`

	// Starts over with no data. It needs no archive.
	// +optional
	Empty bool `json:"empty,omitempty"`
}

// ClusterOperationStatus says how far an operation has got.
type ClusterOperationStatus struct {
	// `Pending`, then `Running`, and in the end `Succeeded` or `Failed`.
	// +optional
	Phase OperationPhase `json:"phase,omitempty"`

	// What it waits for, or what came of it.
	// +optional
	Message string `json:"message,omitempty"`
}

// OperationPhase is a stage in the life of a ClusterOperation.
type OperationPhase string

// The values of OperationPhase.
const (
	OperationPending   OperationPhase = "Pending"
	OperationRunning   OperationPhase = "Running"
	OperationSucceeded OperationPhase = "Succeeded"
	OperationFailed    OperationPhase = "Failed"
)

// Ended reports whether the phase is a final one.
func (p OperationPhase) Ended() bool { return p == OperationSucceeded || p == OperationFailed }
