package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const noFinalizers = `{"metadata":{"finalizers":null}}`

func (d *draft) before(text string, commands ...string) {
	d.report.Before = append(d.report.Before, Step{text, commands})
}

func (d *draft) after(text string, commands ...string) {
	d.report.After = append(d.report.After, Step{text, commands})
}

var plainWord = regexp.MustCompile(`^[-\w./=:,]+$`)

// kubectl spells a command, in which no argument can mean anything to a shell.
func (d *draft) kubectl(args ...string) string {
	words := append([]string{"kubectl"}, d.Kubectl...)
	if d.Namespace != "" {
		words = append(words, "-n", d.Namespace)
	}
	words = append(words, args...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func (d *draft) patch(kind schema.GroupVersionKind, name, patch string) string {
	return d.kubectl("patch", qualified(kind), name, "--type=merge", "-p", patch)
}

// suspendDruid also lifts its webhook, which would refuse the operator's changes to the StatefulSet and the Service.
func (d *draft) suspendDruid(name string) {
	d.before("Suspend etcd-druid for this cluster, and have its webhook let others change the StatefulSet and the Service. "+
		"A release before v0.23 does not know these annotations; stop it instead.",
		d.kubectl("annotate", "--overwrite", qualified(druidKind), name,
			"druid.gardener.cloud/suspend-etcd-spec-reconcile=true", "druid.gardener.cloud/disable-etcd-component-protection=true"))
	if d.mayBeOwnedByAnnotation() {
		d.before("A release of 2021 marks the StatefulSet as its own, and the operator refuses one that is marked. Once that release is stopped, take the mark off.",
			d.kubectl("annotate", "statefulset", d.oldName(), ownedBy+"-"))
	}
	d.warn("etcd-druid's sidecars run on while it is suspended, and remove and add their member if a pod restarts without its data. Restart no old pod meanwhile.")
	d.after("Delete the old resource, but take its finalizer off first: etcd-druid would delete the client Service by name. The old volumes stay until you delete them.",
		d.patch(druidKind, name, noFinalizers), d.kubectl("delete", qualified(druidKind), name))
}

// mayBeOwnedByAnnotation goes by the resource's shape if the StatefulSet is not seen. Without TLS, the two shapes are alike.
func (d *draft) mayBeOwnedByAnnotation() bool {
	if set := d.near.get(statefulSetKind, d.oldName()); set != nil {
		return set.GetAnnotations()[ownedBy] != "" && metav1.GetControllerOf(set) == nil
	}
	store := d.root.Get("spec.etcd")
	return !store.At("clientUrlTls").Exists() && !store.At("peerUrlTls").Exists()
}

func (d *draft) stopController(operator string) {
	d.before(fmt.Sprintf("Stop %s, as by scaling its Deployment to 0; its other clusters go unattended meanwhile. Then free the StatefulSet.", operator),
		d.patch(statefulSetKind, d.oldName(), `{"metadata":{"ownerReferences":null}}`))
}

// deployers are known by the labels and annotations that they leave.
var deployers = []struct {
	name  string
	marks []string
	// keep is the annotation that stops it from deleting an object.
	keep string
}{
	{"Helm", []string{"meta.helm.sh/", "helm.sh/chart"}, "helm.sh/resource-policy=keep"},
	{"Argo CD", []string{"argocd.argoproj.io/"}, "argocd.argoproj.io/sync-options=Prune=false,Delete=false"},
	{"Flux", []string{"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"}, "kustomize.toolkit.fluxcd.io/prune=disabled"},
}

func (d *draft) deployedBy() (names, annotations []string) {
	var marks []string
	for _, field := range slices.Concat(d.root.Get("metadata.labels").Fields(), d.root.Get("metadata.annotations").Fields()) {
		marks = append(marks, field.Key())
	}
	for _, deployer := range deployers {
		if slices.ContainsFunc(marks, func(mark string) bool { return hasPrefix(mark, deployer.marks...) }) {
			names, annotations = append(names, deployer.name), append(annotations, deployer.keep)
		}
	}
	return names, annotations
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func whoever(deployers []string) string {
	if len(deployers) == 0 {
		return "any GitOps tool or Helm"
	}
	return strings.Join(deployers, " and ")
}

// holdResource is for a source from which an operator makes the objects.
func (d *draft) holdResource() {
	names, _ := d.deployedBy()
	d.before(fmt.Sprintf("Stop %s from pruning or resetting the old resource, and from undoing these steps. "+
		"Deleted too early, it takes the old pods and their Services with it.", whoever(names)))
}

// holdObjects is for a StatefulSet and Services that are deployed as they are.
func (d *draft) holdObjects() {
	names, keep := d.deployedBy()
	var commands []string
	if services := d.inherited(); len(keep) > 0 && len(services) > 0 {
		commands = []string{d.kubectl(slices.Concat([]string{"annotate", "--overwrite", "service"}, services, keep)...)}
	}
	d.before(fmt.Sprintf("Keep %s from deploying it again: that would put the replica count and the Service's selector back, or prune the Service.", whoever(names)), commands...)
	if slices.Contains(names, "Helm") {
		d.warn("helm uninstall deletes the inherited Service and the release's Secrets, whatever their live annotations say. " +
			"To keep them, put helm.sh/resource-policy: keep on them through the chart's values, and upgrade before the takeover.")
	}
	d.after("Take the old StatefulSet out of what you deploy, but keep the inherited Service and each Secret that the manifest names. "+
		"The old volumes stay until you delete them.", d.kubectl("delete", "statefulset", d.oldName()))
}
