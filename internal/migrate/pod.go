package migrate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
	"github.com/quorate-dev/quorate/internal/workload"
)

const (
	inPod      = "spec.podTemplate.spec."
	ownsIt     = "Quorate sets it"
	ownAccount = "the old account may go with the old tool, and members need none"
	ownStop    = "Quorate's agent starts, probes and stops the store"
)

// toolMarks start the keys by which a deployer would take the new objects for its own, or that would be out of date.
var toolMarks = []string{
	"helm.sh/", "meta.helm.sh/", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/",
	"checksum/", "kubectl.kubernetes.io/", "app.kubernetes.io/version",
}

// refuseMetadata is empty for a label or an annotation that can be copied.
func (d *draft) refuseMetadata(f *ledger.Field, isLabel bool) string {
	key, value := f.Key(), f.Text()
	_, ours := d.ownLabels[key]
	switch {
	case len(validation.IsQualifiedName(key)) > 0, isLabel && len(validation.IsValidLabelValue(value)) > 0:
		return "Kubernetes would not take it"
	case isLabel && ours, strings.HasPrefix(key, "quorate.dev/"):
		return ownsIt
	case hasPrefix(key, toolMarks...):
		return "it is the old tool's own mark"
	case strings.HasPrefix(key, "prometheus.io/"):
		return "Quorate serves metrics on a port of its own"
	case isLabel && value == "allowed": // Gardener's network policies go by such labels, whatever their names
	case looksSecret(key, value):
		return d.withhold(f)
	}
	return ""
}

// selectorKeys are the labels to keep off the new pods, so that nothing of the old cluster's selects them.
func (d *draft) selectorKeys() map[string]bool {
	keys := map[string]bool{}
	for _, selector := range d.old.selectors {
		for key := range selector.MatchLabels {
			keys[key] = true
		}
		for _, e := range selector.MatchExpressions {
			keys[e.Key] = true
		}
	}
	for _, s := range d.old.services {
		differs := false
		for key, value := range s.Spec.Selector {
			differs = differs || keys[key] && d.ownLabels[key] != value
		}
		for key := range s.Spec.Selector {
			keys[key] = keys[key] || !differs
		}
	}
	return keys
}

// podLabels lets a later field win.
func (d *draft) podLabels(fields ...*ledger.Field) {
	barred, from := d.selectorKeys(), map[string]*ledger.Field{}
	for _, f := range fields {
		for _, label := range f.Fields() {
			if barred[label.Key()] {
				label.Omit("the old StatefulSet or its Services select by it, and must not match the new pods")
				d.warn("The new pods lack the labels by which the old are selected. Point monitors and network policies at quorate.dev/cluster=%s.", d.cluster.GetName())
			} else if why := d.refuseMetadata(label, true); why != "" {
				label.Omit(why)
			} else {
				from[label.Key()].Omit(overridden)
				from[label.Key()] = label
				put(&d.pod.Labels, label.Key(), label.Text())
				label.Map("spec.podTemplate.metadata.labels")
			}
		}
	}
}

// podAnnotations comes after sidecars.
func (d *draft) podAnnotations(f *ledger.Field) {
	containers := slices.Concat([]corev1.Container{d.store}, d.pod.Spec.Containers, d.pod.Spec.InitContainers)
	for _, note := range f.Fields() {
		name, isProfile := strings.CutPrefix(note.Key(), corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
		if why := d.refuseMetadata(note, false); why != "" {
			note.Omit(why)
		} else if isProfile && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == name }) {
			note.Omit("it names a container that the new pods lack, and Kubernetes would refuse them")
		} else {
			put(&d.pod.Annotations, note.Key(), note.Text())
			note.Map("spec.podTemplate.metadata.annotations")
		}
	}
}

// carry copies a field of a pod's spec as it is.
func carry[T any](f *ledger.Field, into *T) {
	if f.Exists() {
		*into = ledger.Decode[T](f)
		f.Map(inPod + f.Key())
	}
}

// carryUnless is for a field that the API server fills in.
func carryUnless[T ~string](usual string, f *ledger.Field, into *T) {
	if f.Text() == usual {
		f.Omit("it is Kubernetes' default")
	} else {
		carry(f, into)
	}
}

// refuseInPod has the operator's own check judge one part of a podTemplate, and returns its reason.
func (d *draft) refuseInPod(part corev1.PodSpec) string {
	trial := d.kind.New()
	trial.SetName(d.cluster.GetName())
	trial.ClusterSpec().PodTemplate = rawTemplate(corev1.PodTemplateSpec{Spec: part})
	_, err := workload.TemplateOf(d.kind, trial)
	if err == nil {
		return ""
	}
	// The first problem will do, less a path that is only the trial's.
	problem := strings.SplitN(strings.Split(err.Error(), "; spec.")[0], ": ", 3)
	return problem[len(problem)-1]
}

func (d *draft) hasVolume(name string) bool {
	return slices.ContainsFunc(d.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}
