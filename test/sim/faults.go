package sim

import (
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
)

var errNoTarget = errors.New("there is no such thing to strike")

// volumeFaults strike the volume of a seat.
var volumeFaults = map[string]func(w *World, seat string, v *volume){
	"wipe":      func(_ *World, _ string, v *volume) { v.contents = contents{} },
	"wipe-data": func(_ *World, _ string, v *volume) { v.data = nil },
	"damage": func(_ *World, _ string, v *volume) {
		if v.contents = v.clone(); v.data != nil {
			v.data.damaged = true
		}
	},
	"foreign": func(w *World, _ string, v *volume) {
		v.contents = contents{
			identity: &disk.Identity{Disk: "theirs", Used: true, Cluster: "sim/other", Incarnation: "other", Seat: "other-0"},
			data:     &replica{cluster: "other", member: "theirs", log: []entry{{}}, lineage: w.next(), foreign: true},
		}
	},
	"copy": func(w *World, seat string, v *volume) { w.copies[seat] = v.clone() },
	"put-back": func(w *World, seat string, v *volume) {
		if v.contents = w.copies[seat].clone(); v.data != nil {
			v.data.rolledBack = true
		}
	},
	"shun":       func(_ *World, _ string, v *volume) { v.shunned = true },
	"detach":     func(_ *World, _ string, v *volume) { v.detached = true },
	"embrittle":  func(_ *World, _ string, v *volume) { v.brittle = true },
	"fill":       func(_ *World, _ string, v *volume) { v.full = true },
	"pad-log":    func(_ *World, _ string, v *volume) { v.tail = 100 },
	"apply-late": func(_ *World, _ string, v *volume) { v.unapplied = 3 },
	"cramp":      func(_ *World, _ string, v *volume) { v.cramped = true },
	"unreadable": func(_ *World, _ string, v *volume) { v.unreadable = true },
	"readable":   func(_ *World, _ string, v *volume) { v.unreadable = false },
	"cut-off":    func(_ *World, _ string, v *volume) { v.cutOff = true },
	"hide":       func(_ *World, _ string, v *volume) { v.hidden = true },
	"reconnect":  func(_ *World, _ string, v *volume) { v.cutOff, v.hidden = false, false },
}

// nodeFaults strike a node. Seat N starts on the node after N.
var nodeFaults = map[string]func(*World, *node){
	"power-off":    (*World).powerOff,
	"isolate":      (*World).isolate,
	"stop-kubelet": (*World).stopKubelet,
	"power-on":     func(_ *World, n *node) { n.offSince = time.Time{} },
	"cordon":       func(w *World, n *node) { w.cordon(n, true) },
	"uncordon":     func(w *World, n *node) { w.cordon(n, false) },
	"delete-node": func(w *World, n *node) {
		w.powerOff(n)
		delete(w.nodes, n.name)
		w.nodeDeleted = w.now
		_ = remove[*corev1.Node](w, n.name)
	},
}

// otherFaults strike whatever is named, if anything is.
var otherFaults = map[string]func(w *World, target string) error{
	"delete-pod":         func(w *World, seat string) error { return remove[*corev1.Pod](w, seat+"-0") },
	"delete-claim":       remove[*corev1.PersistentVolumeClaim],
	"delete-statefulset": remove[*appsv1.StatefulSet],
	"delete-service":     remove[*corev1.Service],
	"delete-secret":      remove[*corev1.Secret],
	"delete-record":      func(w *World, _ string) error { return remove[*corev1.ConfigMap](w, name+"-state") },
	"age-record":         (*World).ageRecord,
	"expand":             (*World).expand,
	"delete-cluster":     (*World).deleteCluster,
	"delete-status": func(w *World, _ string) error {
		return change(w, name, func(c *v1alpha1.EtcdCluster) { c.Status = v1alpha1.ClusterStatus{} })
	},
	"crash-loop": func(w *World, seat string) error {
		return change(w, seat+"-0", func(p *corev1.Pod) { p.Labels[crashLabel] = "true" })
	},
	"create-secret": func(w *World, name string) error {
		return w.api.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	},
	"create-claim": func(w *World, name string) error {
		return w.api.create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	},
	"create-pod": func(w *World, name string) error {
		return w.api.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	},
	"unlabel-claim": func(w *World, seat string) error {
		return change(w, seat, func(c *corev1.PersistentVolumeClaim) { c.Labels, c.UID = nil, c.UID+"-anew" })
	},
	"relabel-pod": func(w *World, seat string) error {
		return change(w, seat+"-0", func(p *corev1.Pod) { p.Labels[v1alpha1.LabelIncarnation] = "edited" })
	},
	"hold": func(w *World, seat string) error { w.held[seat] = true; return nil }, // a seat's next pod does not start, or a kind's watch
	"release": func(w *World, _ string) error {
		return change(w, name, func(c *v1alpha1.EtcdCluster) {
			metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.AnnotationRollout, v1alpha1.RolloutNow)
		})
	},
	"let-go":     func(w *World, held string) error { delete(w.held, held); return nil },
	"request":    (*World).request,
	"recover":    (*World).approve,
	"cancel":     remove[*v1alpha1.ClusterOperation],
	"crowd":      (*World).crowd,
	"revert":     (*World).revert,
	"go-back":    (*World).goBack,
	"autoscale":  (*World).autoscale,
	"slow-store": onAgent(func(a *agent) { a.slow = true }),
	"kill-store": onAgent(func(a *agent) {
		a.exit(killed, nil)
		a.w.runOperator()
	}),
	"drain":    (*World).drain,
	"webhook":  func(w *World, _ string) error { w.api.meddles = true; return nil },
	"add-node": func(w *World, name string) error { w.addNode(name); return nil },
	"quota":    func(w *World, kind string) error { w.api.refused = kind; return nil },
	"stop-operator": func(w *World, _ string) error {
		w.operator.stopped, w.operator.loop, w.operator.rival = true, nil, nil
		return nil
	},
	"second-operator": func(w *World, _ string) error { w.operator.rival = &process{}; return nil },
	"start-operator":  func(w *World, _ string) error { w.operator.stopped = false; return nil },

	// These three are a person with the store's own tools, or for "lead" a lucky election.
	"add-stranger": func(w *World, host string) error {
		return w.reconfigure(member.Command{Verb: member.AddLearner, Member: member.Member{Host: host}})
	},
	"remove-member": func(w *World, seat string) error { return w.byHand(member.Remove, seat) },
	"lead":          func(w *World, seat string) error { return w.byHand(member.HandOver, seat) },
}

func (w *World) strike(fault string, targets []string) error {
	if len(targets) == 0 {
		targets = []string{""}
	}
	for _, target := range targets {
		if err := w.strikeOne(fault, target); err != nil {
			return err
		}
	}
	return nil
}

func (w *World) strikeOne(fault, target string) error {
	if strike, ok := upkeepFaults[fault]; ok {
		return strike(w, target)
	}
	if strike, ok := volumeFaults[fault]; ok {
		v, ok := w.volumeOf(target)
		if !ok {
			return errNoTarget
		}
		strike(w, target, v)
		return nil
	}
	if strike, ok := nodeFaults[fault]; ok {
		if w.nodes[target] == nil {
			return errNoTarget
		}
		strike(w, w.nodes[target])
		return nil
	}
	if strike, ok := otherFaults[fault]; ok {
		return strike(w, target)
	}
	if strike, ok := takeoverFaults[fault]; ok {
		return strike(w, target)
	}
	if strike, ok := archiveFaults[fault]; ok {
		return strike(w, target)
	}
	return fmt.Errorf("no command %q", fault)
}

func (w *World) volumeOf(seat string) (*volume, bool) {
	if v, ok := w.volumes[seat]; ok && isOld(seat) {
		return v, true
	}
	claim, ok := find[*corev1.PersistentVolumeClaim](w.api, seat)
	if !ok {
		return nil, false
	}
	v, ok := w.volumes[claim.Spec.VolumeName]
	return v, ok
}

func remove[T client.Object](w *World, name string) error {
	object, ok := find[T](w.api, name)
	if !ok {
		return errNoTarget
	}
	return w.api.delete(object, metav1.DeletePropagationBackground)
}

func change[T client.Object](w *World, name string, how func(T)) error {
	object, ok := find[T](w.api, name)
	if !ok {
		return errNoTarget
	}
	edit(w.api, object, how)
	return nil
}

// deleteCluster waits for it to go, as kubectl does.
func (w *World) deleteCluster(string) error {
	if err := remove[*v1alpha1.EtcdCluster](w, name); err != nil {
		return err
	}
	for began := w.now; w.violated == nil; w.tick() {
		if _, exists := w.cluster(); !exists {
			break
		}
		if w.now.Sub(began) > 2*time.Minute {
			w.violate(6, "the deletion hangs")
		}
	}
	if w.applied.Spec.DeletionPolicy == v1alpha1.DeletionDelete {
		w.store.acknowledged, w.succession.open, w.succession.warrant = nil, "", nil
	}
	return nil
}

// drain evicts a pod as someone else would, and notes the answer among the steps.
func (w *World) drain(seat string) error {
	pod, ok := w.pod(seat)
	if !ok {
		return errNoTarget
	}
	answer := "allowed"
	if w.evict(pod) != nil {
		answer = "refused"
	}
	w.steps = append(w.steps, fmt.Sprintf("(a drain of %s is %s)", seat, answer))
	return nil
}

func onAgent(strike func(*agent)) func(*World, string) error {
	return func(w *World, seat string) error {
		a, ok := w.agents[seat+"-0"]
		if !ok || a.running == nil {
			return errNoTarget
		}
		strike(a)
		return nil
	}
}

func (w *World) byHand(verb member.Verb, seat string) (refusal error) {
	err := onAgent(func(a *agent) {
		refusal = w.reconfigure(member.Command{Verb: verb, Member: member.Member{ID: a.running.member}})
	})(w, seat)
	return errors.Join(err, refusal)
}

const crowding = "sim/crowding"

// crowd gives someone else's claims every seat's name that is free.
func (w *World) crowd(string) error {
	for n := range 50 {
		_ = w.api.create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprint(name, "-", n), Annotations: map[string]string{crowding: "true"},
		}})
	}
	return nil
}
