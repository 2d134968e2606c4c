package rig

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

const componentLabel = "app.kubernetes.io/component"

// A Cluster is a handle on a resource, which need not exist.
type Cluster struct {
	rig       *Rig
	Kind      Kind
	Namespace string
	Name      string
	// Password, if set, is that of etcd's root, as whom its clients then log in.
	Password string
}

// Cluster returns the handle for a name.
func (r *Rig) Cluster(kind Kind, namespace, name string) *Cluster {
	return &Cluster{rig: r, Kind: kind, Namespace: namespace, Name: name}
}

// Ref names the resource as kubectl takes it.
func (c *Cluster) Ref() string { return c.Kind.Resource() + "/" + c.Name }

// Seat names seat n, and its StatefulSet, claim and Service.
func (c *Cluster) Seat(n int) string { return fmt.Sprintf("%s-%d", c.Name, n) }

// PodName names a seat's pod.
func PodName(seat string) string { return seat + "-0" }

// Key names an object in the cluster's namespace.
func (c *Cluster) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: name}
}

// Create creates the cluster, with its kind's version and otherwise the
// defaults, but for the edits. It does not wait.
func (c *Cluster) Create(ctx context.Context, edits ...Edit) error {
	object, spec := c.Kind.blank()
	object.SetNamespace(c.Namespace)
	object.SetName(c.Name)
	spec.Version = c.Kind.Version
	for _, edit := range edits {
		edit(spec)
	}
	return c.rig.Kube.Create(ctx, object)
}

// Get reads the cluster from the API server.
func (c *Cluster) Get(ctx context.Context) (v1alpha1.Cluster, error) {
	object, _ := c.Kind.blank()
	return object, c.rig.Kube.Get(ctx, c.Key(c.Name), object)
}

// Update changes the spec. It does not wait.
func (c *Cluster) Update(ctx context.Context, edits ...Edit) error {
	object, spec := c.Kind.blank()
	if err := c.rig.Kube.Get(ctx, c.Key(c.Name), object); err != nil {
		return err
	}
	before := client.MergeFrom(object.DeepCopyObject().(client.Object))
	for _, edit := range edits {
		edit(spec)
	}
	return c.rig.Kube.Patch(ctx, object, before)
}

// Delete deletes the cluster and waits until it is gone.
func (c *Cluster) Delete(ctx context.Context, options ...client.DeleteOption) error {
	object, err := c.Get(ctx)
	if err != nil {
		return err
	}
	if err := c.rig.Kube.Delete(ctx, object, options...); err != nil {
		return err
	}
	return c.Explain(ctx, c.rig.AwaitGone(ctx, object))
}

// Pods returns the members' pods, by seat.
func (c *Cluster) Pods(ctx context.Context) (map[string]corev1.Pod, error) {
	var list corev1.PodList
	err := c.rig.Kube.List(ctx, &list, client.InNamespace(c.Namespace),
		client.MatchingLabels{v1alpha1.LabelCluster: c.Name, componentLabel: "member"})
	pods := map[string]corev1.Pod{}
	for _, pod := range list.Items {
		pods[pod.Labels[v1alpha1.LabelMember]] = pod
	}
	return pods, err
}

// PodReady reports whether a pod is ready and not being deleted.
func PodReady(pod corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// Await is Poll, with a dump of the cluster in its error.
func (c *Cluster) Await(ctx context.Context, what string, check func(context.Context) error) error {
	return c.Explain(ctx, Poll(ctx, what, check))
}

// A StatusCheck returns nil for a status that is as wanted, and otherwise says how it differs.
type StatusCheck = func(v1alpha1.ClusterStatus) error

// CheckStatus returns nil if the status describes the current spec and passes every check.
func (c *Cluster) CheckStatus(ctx context.Context, checks ...StatusCheck) error {
	object, err := c.Get(ctx)
	if err != nil {
		return err
	}
	status := *object.ClusterStatus()
	if status.ObservedGeneration != object.GetGeneration() {
		return fmt.Errorf("status describes generation %d, not %d", status.ObservedGeneration, object.GetGeneration())
	}
	for _, check := range checks {
		if err := check(status); err != nil {
			return err
		}
	}
	return nil
}

// AwaitStatus waits until CheckStatus passes.
func (c *Cluster) AwaitStatus(ctx context.Context, checks ...StatusCheck) error {
	return c.Await(ctx, "the status is as wanted", func(ctx context.Context) error { return c.CheckStatus(ctx, checks...) })
}

// AwaitReady waits until the cluster is Ready for its current spec. Just after a
// fault, that may be the status from before it: wait for the fault's effect first.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	return c.AwaitStatus(ctx, Is(v1alpha1.ConditionReady))
}

// Is wants a condition to be true, with each of the phrases in its reason or message.
func Is(condition string, phrases ...string) StatusCheck {
	return func(s v1alpha1.ClusterStatus) error {
		return checkCondition(s, condition, true, phrases)
	}
}

// IsNot is the same for a condition that is false or absent.
func IsNot(condition string, phrases ...string) StatusCheck {
	return func(s v1alpha1.ClusterStatus) error {
		return checkCondition(s, condition, false, phrases)
	}
}

func checkCondition(s v1alpha1.ClusterStatus, condition string, want bool, phrases []string) error {
	var text string
	if c := meta.FindStatusCondition(s.Conditions, condition); c != nil {
		text = c.Reason + ": " + c.Message
	}
	if got := meta.IsStatusConditionTrue(s.Conditions, condition); got != want {
		return fmt.Errorf("%s is %t (%s), want %t", condition, got, text, want)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return fmt.Errorf("%s says %q, want %q in it", condition, text, phrase)
		}
	}
	return nil
}

// MemberIs wants a member to be in a state, with each of the phrases in its message.
func MemberIs(seat string, state v1alpha1.MemberState, phrases ...string) StatusCheck {
	return func(s v1alpha1.ClusterStatus) error {
		for _, m := range s.Members {
			if m.Name != seat {
				continue
			}
			if m.State != state {
				return fmt.Errorf("%s is %s (%s), want %s", seat, m.State, m.Message, state)
			}
			for _, phrase := range phrases {
				if !strings.Contains(m.Message, phrase) {
					return fmt.Errorf("%s says %q, want %q in it", seat, m.Message, phrase)
				}
			}
			return nil
		}
		return fmt.Errorf("status has no member %s", seat)
	}
}
