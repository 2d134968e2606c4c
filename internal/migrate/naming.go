package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/workload"
)

const (
	maxReplicas = 9
	selectsOurs = "the old StatefulSet's selector would match the new pods"
)

// CheckName says why a cluster cannot be called so.
func CheckName(name string) error {
	if len(name) > v1alpha1.MaxNameLength || len(validation.IsDNS1035Label(name)) > 0 {
		return fmt.Errorf("a cluster's name starts with a letter, and has at most %d lower-case letters, digits and '-'", v1alpha1.MaxNameLength)
	}
	return nil
}

// chooseName prefers the old name, under which the client Service often stays the only one.
func (d *draft) chooseName() error {
	if d.Name != "" {
		if why := d.tryName(d.Name); why != "" {
			return fmt.Errorf("the cluster cannot be called %s: %s", d.Name, why)
		}
		return nil
	}
	why := d.tryName(d.oldName())
	if why == "" {
		return nil
	}
	const suffix = "-quorate"
	stem := strings.TrimLeft(strings.ReplaceAll(d.oldName(), ".", "-"), "-0123456789")
	stem = cmp.Or(strings.TrimRight(stem[:min(len(stem), v1alpha1.MaxNameLength-len(suffix)-1)], "-"), d.old.store)
	var last string
	for _, name := range []string{stem + suffix, stem + suffix + "2"} {
		if last = d.tryName(name); last == "" {
			d.warn("The cluster is called %s and not %s: %s. --name chooses another.", name, d.oldName(), why)
			return nil
		}
	}
	if last == selectsOurs {
		return errors.New("its selector would match the new pods under any name; give its pods one more label, and make it anew with that in its selector")
	}
	return fmt.Errorf("the cluster cannot be called %s, nor %s: %s; --name chooses another", d.oldName(), stem+suffix, last)
}

// tryName gives the cluster a name, and says what stands against it.
func (d *draft) tryName(name string) string {
	if err := CheckName(name); err != nil {
		return err.Error()
	}
	d.cluster.SetName(name)
	seat, err := d.names().StatefulSet(0, workload.Template{}, 1)
	if err != nil {
		return err.Error()
	}
	d.ownLabels = seat.Spec.Template.Labels
	for _, selector := range d.old.selectors {
		if selects(&selector, d.ownLabels) {
			return selectsOurs
		}
	}
	for _, s := range d.old.services {
		if labels.ValidatedSetSelector(s.Spec.Selector).Matches(labels.Set(d.ownLabels)) {
			return fmt.Sprintf("Service %s would lead to the new pods before they serve", s.Name)
		}
	}
	return cmp.Or(d.namesake(name), d.collision())
}

// selects is false for a selector that says nothing.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !s.Empty() && s.Matches(labels.Set(set))
}

// namesake guards a cluster that applying the manifest would overwrite, unless that came of an earlier import.
func (d *draft) namesake(name string) string {
	for _, k := range d.Kinds {
		other := d.near.get(v1alpha1.GroupVersion.WithKind(k.Name()), name)
		if other == nil {
			continue
		}
		if from, _, _ := unstructured.NestedString(other.Object, "spec", "bootstrap", "fromCluster", "statefulSet"); from != d.oldName() || k.Name() != d.kind.Name() {
			return fmt.Sprintf("the %s %s exists", k.Name(), name)
		}
	}
	return ""
}

func (d *draft) collision() string {
	b := d.names()
	foreign := func(o *unstructured.Unstructured) bool {
		return o != nil && o.GetLabels()[v1alpha1.LabelCluster] != d.cluster.GetName()
	}
	taken := func(kind schema.GroupVersionKind, name string) string {
		return fmt.Sprintf("%s %s has a name that Quorate would need", kind.Kind, name)
	}
	// Seats above the largest size are used while members are replaced.
	const seats = 2 * maxReplicas
	inheritable := false
	for _, s := range d.old.services {
		_, isSeat := b.SeatNumber(s.Name)
		if s.Name == b.ClientName() && len(d.clientPorts(s)) == 1 {
			inheritable = true
		} else if isSeat || s.Name == b.ClientName() || s.Name == b.ArchiverName() {
			return taken(serviceKind, s.Name)
		}
	}
	// A seat's pod is called as the first of a StatefulSet with the seat's name.
	if _, isSeat := b.SeatNumber(d.oldName()); isSeat {
		return taken(statefulSetKind, d.oldName())
	}
	for _, kind := range []schema.GroupVersionKind{serviceKind, statefulSetKind, claimKind} {
		for _, o := range d.near.list(kind) {
			n, isSeat := b.SeatNumber(o.GetName())
			needed := isSeat && n < seats || kind == serviceKind && (o.GetName() == b.ArchiverName() || o.GetName() == b.ClientName() && !inheritable)
			if needed && foreign(o) {
				return taken(kind, o.GetName())
			}
		}
	}
	mentioned := secretNames(d.source.Object["spec"], false)
	for _, name := range []string{b.ClientName(), b.BroughtName(), b.ArchiverName(), b.CAName(workload.AgentCA), b.CAName(workload.ClientCA)} {
		if slices.Contains(mentioned, name) || foreign(d.near.get(secretKind, name)) {
			return taken(secretKind, name)
		}
	}
	if foreign(d.near.get(configMapKind, b.RecordName())) {
		return taken(configMapKind, b.RecordName())
	}
	return ""
}

// secretNames are all texts under a key that speaks of Secrets. They exist, though a file does not show them.
func secretNames(value any, under bool) (names []string) {
	switch v := value.(type) {
	case string:
		if under {
			return []string{v}
		}
	case []any:
		for _, item := range v {
			names = append(names, secretNames(item, under)...)
		}
	case map[string]any:
		for key, field := range v {
			names = append(names, secretNames(field, under || strings.Contains(strings.ToLower(key), "secret"))...)
		}
	}
	return names
}
