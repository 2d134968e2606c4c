package migrate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// placement takes a field that has those of a pod's spec. It comes after podLabels.
func (d *draft) placement(f *ledger.Field) {
	spec := &d.pod.Spec
	carry(f.At("nodeSelector"), &spec.NodeSelector)
	carry(f.At("tolerations"), &spec.Tolerations)
	carry(f.At("affinity"), &spec.Affinity)
	carry(f.At("topologySpreadConstraints"), &spec.TopologySpreadConstraints)
	carry(f.At("imagePullSecrets"), &spec.ImagePullSecrets)

	term := func(f *ledger.Field, selector *metav1.LabelSelector, keys *[]string) {
		d.retarget(f, selector)
		*keys = slices.DeleteFunc(*keys, func(key string) bool { return key == appsv1.ControllerRevisionHashLabelKey })
		for _, key := range f.At("matchLabelKeys").Items() {
			if key.Text() == appsv1.ControllerRevisionHashLabelKey {
				key.Omit("each member has a StatefulSet and so a revision of its own, and would be compared with no other")
			}
		}
	}
	for i := range spec.TopologySpreadConstraints {
		c := &spec.TopologySpreadConstraints[i]
		term(f.At("topologySpreadConstraints").Items()[i], c.LabelSelector, &c.MatchLabelKeys)
	}
	terms := func(f *ledger.Field, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			term(f.At("requiredDuringSchedulingIgnoredDuringExecution").Items()[i], required[i].LabelSelector, &required[i].MatchLabelKeys)
		}
		for i := range preferred {
			t := &preferred[i].PodAffinityTerm
			term(f.At("preferredDuringSchedulingIgnoredDuringExecution").Items()[i].At("podAffinityTerm"), t.LabelSelector, &t.MatchLabelKeys)
		}
	}
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		terms(f.Get("affinity.podAffinity"), a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms(f.Get("affinity.podAntiAffinity"), a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

// retarget points a term at the new pods if it meant the old. As it was, it would keep the new off the old ones' nodes, and not apart.
func (d *draft) retarget(term *ledger.Field, selector *metav1.LabelSelector) {
	labels := maps.Clone(d.ownLabels)
	maps.Copy(labels, d.pod.Labels)
	switch f := term.At("labelSelector"); {
	case selector == nil || !selects(selector, d.old.podLabels) || d.looksElsewhere(term):
	case selects(selector, labels):
		d.warn("An affinity or spread term selects the old pods and the new alike. If it is a requirement, the takeover needs room for both at once.")
	default:
		if slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			return len(e.Values) != 1 || e.Operator != metav1.LabelSelectorOpIn
		}) {
			d.warn("%s also selected other pods, which no longer count. Add a term for those if they should.", f.Path())
		}
		*selector = metav1.LabelSelector{MatchLabels: d.names().MemberSelector()}
		f.Omit("it selected the old pods, and one for the new takes its place")
		d.warn("Affinity and spread terms that selected the old pods now select the new ones.")
	}
}

// looksElsewhere reports whether a term is known to be about other namespaces only.
func (d *draft) looksElsewhere(term *ledger.Field) bool {
	listed := term.At("namespaces").Items()
	return d.Namespace != "" && len(listed) > 0 && !term.At("namespaceSelector").Exists() &&
		!slices.ContainsFunc(listed, func(f *ledger.Field) bool { return f.Text() == d.Namespace })
}
