package sim

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runControllers stands for the controller manager, the scheduler and a
// provisioner of local volumes. Any of them may be slow.
func (w *World) runControllers() {
	for _, controller := range []func(){w.collectGarbage, w.releaseClaims, w.watchNodes, w.keepPods, w.schedule, w.growVolumes} {
		if !w.sometimes(3) {
			controller()
		}
	}
	if w.old.size > 0 && !w.sometimes(3) {
		w.keepOld()
	}
}

func (w *World) collectGarbage() {
	everything, exists := w.api.everything(), map[types.UID]bool{}
	for _, object := range everything {
		exists[object.GetUID()] = true
	}
	for _, object := range everything {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil && !exists[owner.UID] {
			_ = w.api.delete(object, metav1.DeletePropagationBackground)
		}
	}
}

// releaseClaims lets a deleted claim go, and unless it is retained its volume with it, once no pod holds it.
func (w *World) releaseClaims() {
	for _, claim := range all[*corev1.PersistentVolumeClaim](w.api) {
		if pod, ok := w.pod(claim.Name); terminating(claim) && (!ok || pod.Spec.NodeName == "") {
			w.api.drop(claim)
			if v, ok := find[*corev1.PersistentVolume](w.api, claim.Spec.VolumeName); !ok || v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
				w.destroyVolume(claim.Spec.VolumeName)
			}
		}
	}
}

func (w *World) destroyVolume(name string) {
	delete(w.volumes, name)
	_ = remove[*corev1.PersistentVolume](w, name) // a claim may never have had one
}

func (w *World) pod(seat string) (*corev1.Pod, bool) {
	if isOld(seat) {
		return find[*corev1.Pod](w.api, seat)
	}
	return find[*corev1.Pod](w.api, seat+"-0")
}

func seatOf(pod *corev1.Pod) string { return strings.TrimSuffix(pod.Name, "-0") }

// warn records an event, which goes with its object.
func (w *World) warn(about client.Object, reason, message string) {
	_ = w.api.create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: string(about.GetUID()) + reason, OwnerReferences: []metav1.OwnerReference{{UID: about.GetUID(), Controller: new(true)}}},
		InvolvedObject: corev1.ObjectReference{UID: about.GetUID()}, Reason: reason, Message: message,
	})
}

func (w *World) keepPods() {
	w.keepArchiver()
	for _, set := range all[*appsv1.StatefulSet](w.api) {
		if set.Name == oldName {
			continue
		}
		if set.Status.ObservedGeneration != set.Generation {
			edit(w.api, set, func(s *appsv1.StatefulSet) { s.Status.ObservedGeneration = s.Generation })
		}
		owners := []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
		switch pod, ok := w.pod(set.Name); {
		case !ok && *set.Spec.Replicas > 0:
			template := set.Spec.Template.DeepCopy()
			template.Name, template.Namespace, template.OwnerReferences = set.Name+"-0", namespace, owners
			if err := w.api.create(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}); err != nil {
				w.warn(set, "FailedCreate", err.Error())
			}
		case ok && len(pod.Labels) == 0: // someone else's
		case ok && len(pod.OwnerReferences) == 0:
			edit(w.api, pod, func(p *corev1.Pod) { p.OwnerReferences = owners })
		case ok && *set.Spec.Replicas == 0:
			_ = w.api.delete(pod, metav1.DeletePropagationBackground)
		}
	}
}

func (w *World) schedule() {
	for _, pod := range all[*corev1.Pod](w.api) {
		if isOld(pod.Name) {
			continue
		}
		if pod.Spec.NodeName == "" && terminating(pod) {
			w.api.drop(pod)
			continue
		}
		if pod.Spec.NodeName != "" || len(pod.Labels) == 0 || w.held["scheduler"] {
			continue
		}
		node, obstacle := w.place(pod)
		edit(w.api, pod, func(p *corev1.Pod) {
			p.Spec.NodeName = node
			w.setCondition(p, corev1.PodScheduled, node != "", obstacle)
		})
	}
}

// place picks the node that has the pod's volume, or else the emptiest one.
func (w *World) place(pod *corev1.Pod) (nodeName, obstacle string) {
	usable := slices.DeleteFunc(sorted(w.nodes), func(n *node) bool { return n.lost || n.cordoned })
	claim, ok := find[*corev1.PersistentVolumeClaim](w.api, seatOf(pod))
	switch {
	case strings.Contains(pod.Spec.Containers[0].Image, "unplaceable"):
		return "", "no node suits it"
	case (rehearses(pod) || archives(pod)) && len(usable) > 0:
		return usable[0].name, ""
	case !ok || terminating(claim):
		return "", "its claim is gone"
	}
	if v, bound := w.volumes[claim.Spec.VolumeName]; bound {
		if n := w.nodes[v.node]; n != nil && n.cordoned {
			return "", "1 node(s) were unschedulable"
		}
		if !slices.Contains(usable, w.nodes[v.node]) || v.shunned {
			return "", "no usable node has its volume"
		}
		return v.node, ""
	}
	if w.held["provisioner"] {
		w.warn(claim, "ProvisioningFailed", "the provider is out of disks")
		return "", "its claim is not bound"
	}
	if len(usable) == 0 {
		return "", "no node is usable"
	}
	load := map[string]int{}
	for _, v := range w.volumes {
		load[v.node]++
	}
	node := slices.MinFunc(usable, func(a, b *node) int { return load[a.name] - load[b.name] })
	w.provision(claim, node.name)
	return node.name, ""
}

func (w *World) provision(claim *corev1.PersistentVolumeClaim, node string) {
	name := fmt.Sprint("volume-", w.next())
	w.volumes[name] = &volume{node: node}
	_ = w.api.create(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete, NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}}},
		}}},
	})
	edit(w.api, claim, func(c *corev1.PersistentVolumeClaim) {
		c.Spec.VolumeName, c.Status.Capacity = name, c.Spec.Resources.Requests.DeepCopy()
	})
}

// evict deletes a pod if the disruption budget allows.
func (w *World) evict(pod *corev1.Pod) error {
	ready := 0
	for _, p := range all[*corev1.Pod](w.api) {
		if isReady(p) && !isOld(p.Name) {
			ready++
		}
	}
	for _, budget := range all[*policyv1.PodDisruptionBudget](w.api) {
		if isReady(pod) && ready <= budget.Spec.MinAvailable.IntValue() {
			return apierrors.NewTooManyRequests("the eviction would violate the disruption budget", 0)
		}
	}
	return w.api.delete(pod, metav1.DeletePropagationBackground)
}

func isReady(pod *corev1.Pod) bool {
	return !terminating(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (w *World) setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, message string) {
	c := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Message: message, LastTransitionTime: metav1.NewTime(w.now)}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(pod.Status.Conditions, func(old corev1.PodCondition) bool { return old.Type == kind }); {
	case i < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, c)
	case pod.Status.Conditions[i].Status != c.Status:
		pod.Status.Conditions[i] = c
	default:
		pod.Status.Conditions[i].Message = message
	}
}

type selection struct {
	service *corev1.Service
	pod     *corev1.Pod
}

// selects reports whether a Service leads to a pod.
func (w *World) selects(service string, pod *corev1.Pod) bool {
	s, ok := find[*corev1.Service](w.api, service)
	if !ok {
		return false
	}
	// Stored objects never change, and this is asked at every turn.
	selected, known := w.selected[selection{s, pod}]
	if !known {
		selected = labels.ValidatedSetSelector(s.Spec.Selector).Matches(labels.Set(pod.Labels))
		w.selected[selection{s, pod}] = selected
	}
	return selected
}
