package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/quorate-dev/quorate/internal/member"
)

// oldName is that of the StatefulSet to take over. Its Service has the name of Quorate's own.
const oldName = "old"

var oldLabels = map[string]string{"app": oldName}

// oldCluster is one that another tool runs, on nodes that no fault strikes. Its
// members are agents of the model too, of which only the store is used.
type oldCluster struct {
	size int
	// static cannot be joined, secured has peers with TLS, and hooked has a pod that is scaled away remove its member.
	static, secured, hooked bool
	// ordered stops no pod while one before it is not ready.
	ordered bool
	frozen  bool
	// orphaned pods run on without their StatefulSet.
	orphaned bool
	// connection is the pod that a client has dialled, and keeps writing to for as long as it can.
	connection types.UID
	// phase is the record's. forgotten means that it was lost while no seat had a copy, which needs a person.
	phase     string
	forgotten bool
}

func isOld(name string) bool { return strings.HasPrefix(name, oldName+"-") }

func (a *agent) old() bool { return isOld(a.config.Seat) }

func oldSeat(ordinal int) string { return fmt.Sprint(oldName, "-", ordinal) }

// runOld takes its size, and any of "static", "secured", "hooked", "controlled", "nameless" and "ordered".
func (w *World) runOld(args []string) (err error) {
	if w.old.size, err = strconv.Atoi(args[0]); err != nil {
		return err
	}
	w.old.static, w.old.secured, w.old.hooked = slices.Contains(args, "static"), slices.Contains(args, "secured"), slices.Contains(args, "hooked")
	var list member.List
	for n := range w.old.size {
		list = append(list, member.Member{ID: member.ID(oldSeat(n)), Host: oldSeat(n) + ".old", Address: "theirs", Started: true})
	}
	first := []entry{{members: list, revision: 1}}
	for _, m := range list {
		w.volumes[string(m.ID)] = &volume{contents: contents{data: &replica{cluster: oldName, member: m.ID, log: first, lineage: w.next()}}}
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	set := &appsv1.StatefulSet{ObjectMeta: named(oldName), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(w.old.size)), ServiceName: oldName, Selector: &metav1.LabelSelector{MatchLabels: oldLabels},
		VolumeClaimTemplates: make([]corev1.PersistentVolumeClaim, 1),
	}}
	set.Spec.Template.Labels, set.Spec.Template.Spec.Containers = oldLabels, make([]corev1.Container, 1)
	if w.old.ordered = slices.Contains(args, "ordered"); !w.old.ordered {
		set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}
	ports := []corev1.ServicePort{{Port: 2379}}
	headless := &corev1.Service{ObjectMeta: named(oldName), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: oldLabels, Ports: ports}}
	_ = w.api.create(headless)
	if slices.Contains(args, "nameless") {
		set.Spec.ServiceName = name + "-client"
	}
	if slices.Contains(args, "controlled") {
		set.OwnerReferences = []metav1.OwnerReference{{Kind: "Tool", Name: oldName, UID: headless.UID, Controller: new(true)}}
	}
	_ = w.api.create(&corev1.Service{ObjectMeta: named(name + "-client"), Spec: corev1.ServiceSpec{Selector: oldLabels, Ports: ports}})
	return w.api.create(set)
}

func (w *World) oldReplicas() int {
	if set, ok := find[*appsv1.StatefulSet](w.api, oldName); ok {
		return int(*set.Spec.Replicas)
	}
	return 0
}

// keepOld is the controller and the kubelets of the old pods.
func (w *World) keepOld() {
	_ = change(w, oldName, func(s *appsv1.StatefulSet) { s.Status.ObservedGeneration = s.Generation })
	blocked := false
	for n := range w.old.size {
		seat, wanted := oldSeat(n), n < w.oldReplicas()
		pod, exists := w.pod(seat)
		blocked = blocked || w.old.ordered && wanted && (!exists || !isReady(pod))
		switch a := w.agents[seat]; {
		case !exists && wanted:
			_ = w.api.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: seat, Labels: oldLabels}})
		case exists && pod.Status.PodIP == "":
			edit(w.api, pod, func(p *corev1.Pod) { p.Status.PodIP = fmt.Sprint("address-", w.next()) })
		case !exists:
		case terminating(pod):
			if w.old.hooked && !wanted && a != nil && a.running != nil {
				_ = w.reconfigure(member.Command{Verb: member.Remove, Member: member.Member{ID: a.running.member}})
			}
			delete(w.agents, seat)
			w.api.drop(pod)
		case !wanted && !blocked && !w.old.orphaned:
			_ = w.api.delete(pod, metav1.DeletePropagationBackground)
		case a == nil && !w.held[seat]:
			v := w.volumes[seat]
			w.agents[seat] = &agent{w: w, pod: pod, volume: v, running: v.data, config: member.Config{
				Seat: seat, Host: seat + ".old", Incarnation: member.Incarnation(v.data.cluster), Version: "3.6.17",
			}}
		default:
			edit(w.api, pod, func(p *corev1.Pod) {
				w.setCondition(p, corev1.PodReady, a != nil && a.running != nil && a.inQuorum(), "")
			})
		}
	}
}

// leadsTo reports whether an agent that dials a host gets to an old pod.
func (w *World) leadsTo(host string, old *agent) bool {
	pod, exists := w.pod(old.config.Seat)
	labels := strings.Split(host, ".")
	return exists && (host == pod.Status.PodIP || len(labels) > 1 && w.selects(labels[1], pod))
}

// oldServes reports whether a client's write reaches an old member, and is taken.
func (w *World) oldServes() bool {
	for _, a := range w.votersAround(w.store.leader) {
		if a.old() && (a.pod.UID == w.old.connection || w.selects(name+"-client", a.pod)) {
			w.old.connection = a.pod.UID
			return true
		}
	}
	return false
}

// adoptOld gives the old cluster's data the incarnation's name, by which the checks go.
func (w *World) adoptOld(incarnation member.Incarnation) {
	for n := range w.old.size {
		w.volumes[oldSeat(n)].data.cluster = string(incarnation)
		if a := w.agents[oldSeat(n)]; a != nil {
			a.config.Incarnation = incarnation
		}
	}
	w.succession.open, w.store.acknowledgedBy = incarnation, incarnation
}

// watchTakeover follows each write of the record.
func (w *World) watchTakeover(incarnation member.Incarnation, phase string) {
	switch w.old.phase = phase; {
	case phase == "Joining" && w.succession.open == "":
		w.adoptOld(incarnation)
	case phase == "BackedOut":
		w.succession.open = ""
		if w.old.frozen || w.oldReplicas() > 0 && !w.leadsToOld() {
			w.violate(6, "the takeover is backed out of, but the old cluster does not have its clients")
		}
	}
}

func (w *World) leadsToOld() bool {
	s, ok := find[*corev1.Service](w.api, name+"-client")
	return ok && s.Spec.Selector["app"] == oldName
}

var takeoverFaults = map[string]func(*World, string) error{
	"delete-old-pod": remove[*corev1.Pod],
	"prune-old":      func(w *World, _ string) error { return remove[*appsv1.StatefulSet](w, oldName) },
	"release-old": func(w *World, _ string) error {
		return change(w, oldName, func(s *appsv1.StatefulSet) { s.OwnerReferences = nil })
	},
	"forsake-old-volumes": func(w *World, _ string) error {
		return change(w, oldName, func(s *appsv1.StatefulSet) {
			s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
		})
	},
	"orphan-old": func(w *World, _ string) error {
		w.old.orphaned = true
		return remove[*appsv1.StatefulSet](w, oldName)
	},
	"thaw-old": func(w *World, _ string) error { w.old.frozen = false; return nil },
	"reset-service": func(w *World, _ string) error {
		return change(w, name+"-client", func(s *corev1.Service) { s.Spec.Selector = oldLabels })
	},
	// A GitOps tool puts the size back.
	"reset-old": func(w *World, _ string) error {
		return change(w, oldName, func(s *appsv1.StatefulSet) { s.Spec.Replicas = new(int32(w.old.size)) })
	},
}

func (w *World) countWorkloads() string { return fmt.Sprint(len(all[*appsv1.StatefulSet](w.api))) }

func (w *World) describeOld() string {
	to := "the new members"
	if w.leadsToOld() {
		to = "the old members"
	}
	return fmt.Sprintf("%d pods; the Service leads to %s", w.oldReplicas(), to)
}
