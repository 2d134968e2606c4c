package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// The annotations of etcd-druid.
const (
	// druidSuspended has it leave one of its resources alone, and druidUnguarded has its webhook let others change that one's objects.
	druidSuspended = "druid.gardener.cloud/suspend-etcd-spec-reconcile"
	druidUnguarded = "druid.gardener.cloud/disable-etcd-component-protection"
	// druidOwner stands for an owner reference in its releases of 2021, which cannot be suspended.
	druidOwner = "gardener.cloud/owned-by"
)

// predecessor is what a takeover finds in Kubernetes. None of it is watched.
type predecessor struct {
	name string
	// set is nil if there is none of that name.
	set  *appsv1.StatefulSet
	pods map[int]*corev1.Pod
	// services are all in the namespace.
	services shelf[*corev1.Service]
	// policies are all in the namespace, and are read only for the checks.
	policies []networkingv1.NetworkPolicy
	// controller says who still runs the set, and how to stop that.
	controller string
}

// wantedPredecessor is empty for a cluster that is being deleted, which therefore backs out.
func (p *pass) wantedPredecessor() *v1alpha1.FromCluster {
	if from := p.cluster.ClusterSpec().Predecessor(); from != nil && !terminating(p.cluster) {
		return from
	}
	return &v1alpha1.FromCluster{}
}

func (p *pass) readPredecessor(ctx context.Context) (err error) {
	t, name := p.record.Takeover, string(p.wantedPredecessor().StatefulSet)
	if p.record.Incarnation == "" {
		t = p.tracedTakeover()
	}
	switch {
	case t.In(plan.Securing, plan.TakenOver), t == nil && (name == "" || p.record.Founded):
		return nil
	case t != nil && (t.Phase != plan.Withdrawn || name == ""):
		name = t.StatefulSet
	}
	p.old, err = glance(p, "predecessor "+name, func() (predecessor, error) { return p.lookForPredecessor(ctx, name) })
	return err
}

func (p *pass) lookForPredecessor(ctx context.Context, name string) (predecessor, error) {
	old, namespace := predecessor{name: name, pods: map[int]*corev1.Pod{}, services: shelf[*corev1.Service]{}}, p.cluster.GetNamespace()
	set, found, err := lookUp[*appsv1.StatefulSet](ctx, p, namespace, name)
	if err != nil {
		return old, err
	}
	var services corev1.ServiceList
	if err := p.Live.List(ctx, &services, client.InNamespace(namespace)); err != nil {
		return old, fmt.Errorf("list Services: %w", err)
	}
	for i, s := range services.Items {
		old.services[s.Name] = &services.Items[i]
	}
	if !p.record.Takeover.Entangled() {
		var policies networkingv1.NetworkPolicyList
		if err := p.Live.List(ctx, &policies, client.InNamespace(namespace)); err != nil {
			return old, fmt.Errorf("list NetworkPolicies: %w", err)
		}
		old.policies = policies.Items
	}
	size := 0
	if t := p.record.Takeover; t != nil {
		size = len(t.Hosts)
	}
	if found && !terminating(set) {
		old.set, old.controller = set, p.controllerOf(ctx, set)
	}
	for ordinal := range max(size, old.replicas()) {
		pod, found, err := lookUp[*corev1.Pod](ctx, p, namespace, name+"-"+strconv.Itoa(ordinal))
		if err != nil {
			return old, err
		} else if found {
			old.pods[ordinal] = pod
		}
	}
	return old, nil
}

func (old predecessor) replicas() int {
	switch {
	case old.set == nil:
		return 0
	case old.set.Spec.Replicas == nil:
		return 1
	}
	return int(*old.set.Spec.Replicas)
}

// size also counts the pods that run on after their set was deleted without them.
func (old predecessor) size() int {
	size := old.replicas()
	for ordinal, pod := range old.pods {
		if old.set == nil && !terminating(pod) {
			size = max(size, ordinal+1)
		}
	}
	return size
}

func (p *pass) controllerOf(ctx context.Context, set *appsv1.StatefulSet) string {
	owner := metav1.GetControllerOfNoCopy(set)
	switch {
	case owner == nil && set.Annotations[druidOwner] != "":
		return "etcd-druid controls it; stop that, and then take the StatefulSet's annotation " + druidOwner + " away"
	case owner == nil:
		return ""
	}
	advice := fmt.Sprintf("the %s %s controls it; stop that one's operator, and then take the StatefulSet's ownerReferences away", owner.Kind, owner.Name)
	if owner.Kind != "Etcd" || !strings.HasPrefix(owner.APIVersion, "druid.gardener.cloud/") {
		return advice
	}
	var resource unstructured.Unstructured
	resource.SetAPIVersion(owner.APIVersion)
	resource.SetKind(owner.Kind)
	err := p.Live.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: owner.Name}, &resource)
	_, suspended := resource.GetAnnotations()[druidSuspended]
	switch _, unguarded := resource.GetAnnotations()[druidUnguarded]; {
	case suspended && unguarded:
		return ""
	case err != nil && !apierrors.IsNotFound(err):
		return advice
	}
	return fmt.Sprintf("etcd-druid controls it; run kubectl annotate etcd %s --overwrite %s=true %s=true", owner.Name, druidSuspended, druidUnguarded)
}

// describePredecessor is the zero value unless one was looked for.
func (p *pass) describePredecessor() plan.OldSet {
	old := p.old
	d := plan.OldSet{Name: old.name, Replicas: old.size(), Pods: map[int]plan.OldPod{}, Inherited: true, Returned: true}
	d.Ordered = old.set != nil && old.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	for ordinal, pod := range old.pods {
		seen := plan.OldPod{UID: string(pod.UID), IP: pod.Status.PodIP, Unready: pod.CreationTimestamp.Time}
		if ready, ok := podCondition(pod, corev1.PodReady); ok && ready.Status == corev1.ConditionTrue {
			seen.Unready = time.Time{}
		} else if ok {
			seen.Unready = ready.LastTransitionTime.Time
		}
		if terminating(pod) {
			seen.Stopping = p.memory.since("stopping "+string(pod.UID), p.now)
		}
		d.Pods[ordinal] = seen
	}
	if t := p.record.Takeover; t != nil {
		for _, name := range t.Services {
			if s, exists := old.services[name]; exists {
				// The watch sees a reset that is mended before the next glance.
				watched, ours := p.objects.services[name]
				d.Inherited = d.Inherited && workload.IsInherited(s) && !p.leadsAstray(s) && ours && !p.leadsAstray(watched)
				d.Returned = d.Returned && !workload.IsInherited(s)
			}
		}
	}
	if old.name == "" || p.record.Takeover.Entangled() {
		return d
	}
	if d.Obstacle = p.refusePredecessor(); old.set != nil {
		d.Layout, d.HarmOfFreezing, d.HarmOfRestarting = p.layOut(), old.harmOfCopy(true), old.harmOfCopy(false)
		d.Obstacle = cmp.Or(d.Obstacle, p.refuseServices(d.Layout))
	}
	return d
}

func (p *pass) layOut() plan.Layout {
	set, from := p.old.set, p.wantedPredecessor()
	l := plan.Layout{ClientPort: int(cmp.Or(from.ClientPort, namedPort(set, "client"), p.Kind.Ports().Client)), PeerCA: from.PeerCASecret != ""}
	for _, s := range p.old.services.sorted() {
		selects := len(s.Spec.Selector) > 0 && labels.ValidatedSetSelector(s.Spec.Selector).Matches(labels.Set(set.Spec.Template.Labels))
		if selects && hasAddress(s) && len(p.clientPorts(s, l.ClientPort)) > 0 {
			l.Services = append(l.Services, s.Name)
		}
	}
	l.ByAddress = slices.Contains(l.Services, set.Spec.ServiceName)
	for ordinal := range p.old.replicas() {
		host := fmt.Sprintf("%s-%d.%s.%s.svc", set.Name, ordinal, set.Spec.ServiceName, set.Namespace)
		if pod, exists := p.old.pods[ordinal]; exists && l.ByAddress {
			host = cmp.Or(pod.Status.PodIP, host)
		}
		l.Hosts = append(l.Hosts, host)
	}
	return l
}

// namedPort is zero if the set's pods have none of that name.
func namedPort(set *appsv1.StatefulSet, name string) int32 {
	if set == nil {
		return 0
	}
	for _, c := range set.Spec.Template.Spec.Containers {
		if i := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == name }); i >= 0 {
			return c.Ports[i].ContainerPort
		}
	}
	return 0
}

// clientPorts are those of an old Service that lead to the old pods' client port.
func (p *pass) clientPorts(s *corev1.Service, clientPort int) []corev1.ServicePort {
	return slices.DeleteFunc(slices.Clone(s.Spec.Ports), func(port corev1.ServicePort) bool {
		target := cmp.Or(port.TargetPort.IntVal, port.Port)
		if port.TargetPort.Type == intstr.String {
			target = namedPort(p.old.set, port.TargetPort.StrVal)
		}
		return int(target) != clientPort
	})
}
