package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
	"github.com/quorate-dev/quorate/internal/workload"
)

// The stores, as workload.Kind calls them.
const (
	etcd      = "etcd"
	zooKeeper = "zookeeper"
)

// draft is an import under way.
type draft struct {
	Options
	source *unstructured.Unstructured
	ledger *ledger.Ledger
	root   *ledger.Field
	near   *neighbours

	// begin sets these.
	old     oldSet
	kind    workload.Kind
	cluster v1alpha1.Cluster
	spec    *v1alpha1.ClusterSpec
	// ownLabels are those that Quorate gives a member's pod.
	ownLabels map[string]string

	// pod becomes spec.podTemplate, with store as its first container.
	pod   corev1.PodTemplateSpec
	store corev1.Container
	// literals counts the variables that have been sent to a Secret.
	literals int
	// copies means that a move by copy is foreseen.
	copies bool
	report Report
}

// oldSet is the StatefulSet to take over, as it is or as its tool makes it.
type oldSet struct {
	store, serviceName string
	podLabels          map[string]string
	// selectors are those that its tool may have given it.
	selectors  []metav1.LabelSelector
	clientPort int32
	// ports are the containers' that have names.
	ports map[string]int32
	// services are those that its tool makes. begin replaces them with all that select its pods.
	services []corev1.Service
}

func newDraft(source *unstructured.Unstructured, near *neighbours, o Options) (*draft, error) {
	l, err := ledger.Open(source.Object)
	if err != nil {
		return nil, err
	}
	d := &draft{Options: o, source: source, ledger: l, root: l.Root(), near: near}
	d.report = Report{Source: describe(source), LeftOut: []ledger.Entry{}, Defaults: []string{}}
	meta := d.root.At("metadata")
	switch want := toolOf(source).kind.GroupVersion().String(); {
	case d.root.At("apiVersion").Text() != want:
		return nil, fmt.Errorf("only the apiVersion %s is known", want)
	case !isName(meta.At("name").Text()) || source.GetName() == "":
		return nil, errors.New("metadata.name must be a name of lower-case letters, digits, '-' and '.'")
	case meta.At("namespace").Text() != source.GetNamespace() || o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return nil, errors.New("its namespace must be a name of lower-case letters, digits and '-'")
	case !d.root.At("spec").Exists():
		return nil, errors.New("it has no spec")
	}
	d.root.At("kind").Text()
	d.root.At("kind").Map("kind")
	d.root.At("apiVersion").Map("apiVersion")
	meta.At("name").Map("spec.bootstrap.fromCluster.statefulSet")
	meta.At("namespace").Map("metadata.namespace")
	meta.OmitEach("it marks the old object, often for the tool that deploys that", "labels", "annotations", "ownerReferences", "finalizers")
	d.root.OmitEach("Kubernetes and the old tool write it", "status", "metadata.uid", "metadata.resourceVersion", "metadata.generation",
		"metadata.creationTimestamp", "metadata.managedFields", "metadata.selfLink", "metadata.generateName",
		"metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds")
	if meta.At("deletionTimestamp").Exists() {
		d.warn("It is being deleted, and may be gone before it has been taken over.")
	}
	return d, nil
}

// begin names the new cluster, which all else depends on.
func (d *draft) begin(old oldSet) error {
	i := slices.IndexFunc(d.Kinds, func(k workload.Kind) bool { return k.Store() == old.store })
	switch {
	case i < 0:
		return fmt.Errorf("this build does not run %s", old.store)
	case len(validation.IsValidPortNum(int(old.clientPort))) > 0:
		return errors.New("its client port must be from 1 to 65535")
	}
	// Which labels a tool gives its pods differs between its releases.
	if set := d.near.get(statefulSetKind, d.oldName()); set != nil {
		seen, _, _ := unstructured.NestedStringMap(set.Object, "spec", "template", "metadata", "labels")
		maps.Copy(old.podLabels, seen)
	}
	d.old, d.kind = old, d.Kinds[i]
	d.cluster, d.store.Name = d.kind.New(), old.store
	d.spec = d.cluster.ClusterSpec()
	d.cluster.SetNamespace(d.Namespace)
	from := &v1alpha1.FromCluster{StatefulSet: v1alpha1.ObjectName(d.oldName())}
	if usual := d.kind.Ports().Client; old.clientPort != usual || cmp.Or(old.ports["client"], usual) != usual {
		from.ClientPort = old.clientPort
	}
	d.spec.Bootstrap, d.spec.TLS.Client = &v1alpha1.Bootstrap{FromCluster: from}, v1alpha1.TLSDisabled
	d.findServices()
	if err := d.chooseName(); err != nil {
		return err
	}
	d.inheritServices()
	return nil
}

func (d *draft) oldName() string { return d.source.GetName() }

func (d *draft) names() workload.Builder { return workload.Builder{Kind: d.kind, Cluster: d.cluster} }

func (d *draft) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.report.Warnings, text) {
		d.report.Warnings = append(d.report.Warnings, text)
	}
}

// settle maps a field, or else notes that the old tool's default has been written out.
func (d *draft) settle(f *ledger.Field, to string) {
	if f.Exists() {
		f.Map(to)
	} else if !slices.Contains(d.report.Defaults, to) {
		d.report.Defaults = append(d.report.Defaults, to)
	}
}

func (d *draft) finish() (Import, error) {
	if len(d.store.Env)+len(d.store.VolumeMounts) > 0 {
		d.pod.Spec.Containers = slices.Insert(d.pod.Spec.Containers, 0, d.store)
	}
	d.spec.PodTemplate = rawTemplate(d.pod)
	if _, err := workload.TemplateOf(d.kind, d.cluster); err != nil {
		return Import{}, fmt.Errorf("%s: the operator would refuse the manifest: %w", d.report.Source, err)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.cluster)
	if err != nil {
		return Import{}, err
	}
	manifest := &unstructured.Unstructured{Object: content}
	manifest.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(d.kind.Name()))
	d.report.Cluster = describe(manifest)
	for _, entry := range d.ledger.Entries() {
		if entry.To != "" {
			d.report.Mapped = append(d.report.Mapped, entry)
		} else {
			d.report.LeftOut = append(d.report.LeftOut, entry)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(d.near.failures)) {
		d.warn("A %s could not be read, so the manifest goes by the source alone there: %v", kind, d.near.failures[kind])
	}
	return Import{manifest, d.report}, nil
}

// rawTemplate is nil for one that says nothing. It has no "containers: null", which would take Quorate's away.
func rawTemplate(pod corev1.PodTemplateSpec) *runtime.RawExtension {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod) // it has no field that could fail
	spec, _ := content["spec"].(map[string]any)
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := spec[list].([]any)
		for _, c := range containers {
			dropEmpty(c, "resources")
		}
	}
	dropEmpty(spec, "containers")
	if dropEmpty(content, "metadata", "spec"); len(content) == 0 {
		return nil
	}
	raw, _ := json.Marshal(content)
	return &runtime.RawExtension{Raw: raw}
}

func dropEmpty(object any, keys ...string) {
	fields, _ := object.(map[string]any)
	for _, key := range keys {
		if inner, isObject := fields[key].(map[string]any); fields[key] == nil || isObject && len(inner) == 0 {
			delete(fields, key)
		}
	}
}
