// Package operator is the loop that keeps a cluster as its spec asks: observe,
// decide, act, report. It speaks to Kubernetes and to agents, never to a store,
// and leaves every decision about members and data to package plan.
//
// All that it touches is behind the fields of Reconciler, so that a simulator
// can run the same code.
package operator

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/operator/agents"
	"github.com/quorate-dev/quorate/internal/operator/metrics"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// Reconciler runs the clusters of one kind.
type Reconciler struct {
	Kind     workload.Kind
	Platform workload.Platform

	// Cache may be stale, and holds only clusters and the objects that carry
	// workload.ManagedByLabel. No write but a status ever rests on it.
	Cache client.Reader
	// Live asks the API server.
	Live   client.Reader
	Writer Writer
	Agents Agents
	Events events.EventRecorder
	// Metrics is told how each cluster is. Its zero value is ready for use.
	Metrics metrics.Board

	// Rebuilds is shared by all kinds. It may be nil, and so may Witness.
	Rebuilds *Rebuilds
	Witness  plan.Witness

	Now func() time.Time
	// NewIncarnation returns a name that no cluster has had.
	NewIncarnation func() member.Incarnation

	memories sync.Map // types.NamespacedName to *memory
}

// Writer is every way in which the loop changes Kubernetes. A method that
// succeeds leaves the stored object in its argument, and all that change an
// existing object fail with a conflict if it is no longer the one that was read.
type Writer interface {
	Create(ctx context.Context, object client.Object) error
	// Try is Create as a dry run.
	Try(ctx context.Context, object client.Object) error
	// The next four compare the resource version.
	Update(ctx context.Context, object client.Object) error
	UpdateFinalizers(ctx context.Context, cluster v1alpha1.Cluster) error
	RemoveAnnotation(ctx context.Context, cluster v1alpha1.Cluster, key string) error
	UpdateStatus(ctx context.Context, object client.Object) error
	// Delete, Evict and Kill compare the UID.
	Delete(ctx context.Context, object client.Object, dependents metav1.DeletionPropagation) error
	Evict(ctx context.Context, pod *corev1.Pod) error
	// Kill gives a pod one second to stop, even if it has been given more.
	Kill(ctx context.Context, pod *corev1.Pod) error
}

// Agents reaches the agents of clusters. Package agents has the real one.
type Agents interface {
	// Ask returns an answer for each pod, and loses interest in the cluster's
	// other pods. Unless fresh, an answer is the agent's latest word.
	Ask(ctx context.Context, cluster types.NamespacedName, ca *pki.Keyring, pods []agents.Pod, fresh bool) []agents.Answer
	Tell(ctx context.Context, cluster types.NamespacedName, pod agents.Pod, command member.Command) error
	Forget(cluster types.NamespacedName)
}
