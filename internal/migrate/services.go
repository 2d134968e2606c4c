package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// toolService is one that a tool makes for clients.
func toolService(name string, selector map[string]string, ports ...int32) corev1.Service {
	s := corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Selector: selector}}
	for _, port := range ports {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Port: port})
	}
	return s
}

// findServices lets a Service that is seen stand in for the one that its tool would make.
func (d *draft) findServices() {
	expected := slices.Clone(d.old.services)
	for _, object := range d.near.list(serviceKind) {
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		i := slices.IndexFunc(expected, func(s corev1.Service) bool { return s.Name == object.GetName() })
		if len(selector) == 0 || i < 0 && !labels.ValidatedSetSelector(selector).Matches(labels.Set(d.old.podLabels)) {
			continue
		}
		switch s := as[corev1.Service](object); {
		case s == nil || !isName(s.Name):
			d.warn("Service %s is not as Kubernetes would take it, and was passed over.", object.GetName())
		case i < 0:
			d.old.services = append(d.old.services, *s)
		case s.Labels[v1alpha1.LabelCluster] == "": // or else it has been inherited already
			d.old.services[i] = *s
		}
	}
}

// clientPorts are those by which the operator would inherit a Service.
func (d *draft) clientPorts(s corev1.Service) []corev1.ServicePort {
	if s.Spec.ClusterIP == corev1.ClusterIPNone || s.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Spec.Ports), func(port corev1.ServicePort) bool {
		if port.TargetPort.Type == intstr.String {
			return d.old.ports[port.TargetPort.StrVal] != d.old.clientPort
		}
		return cmp.Or(port.TargetPort.IntVal, port.Port) != d.old.clientPort
	})
}

func (d *draft) inherited() (names []string) {
	for _, s := range d.old.services {
		if len(d.clientPorts(s)) > 0 {
			names = append(names, s.Name)
		}
	}
	return names
}

func (d *draft) inheritServices() {
	for _, s := range d.old.services {
		kept := d.clientPorts(s)
		var lost []string
		for _, port := range s.Spec.Ports {
			if slices.ContainsFunc(kept, func(k corev1.ServicePort) bool { return k.Port == port.Port }) {
				continue
			}
			if lost = append(lost, fmt.Sprint(port.Port)); len(kept) > 0 && strings.Contains(port.Name, "client") {
				d.before(fmt.Sprintf("Move the clients of port %s of Service %s to port %d, and take the first away. The operator refuses to cut them off.",
					port.Name, s.Name, kept[0].Port))
			}
		}
		switch {
		case len(kept) == 0 && s.Spec.ClusterIP != corev1.ClusterIPNone:
			d.warn("Service %s does not lead to the client port, so it is not inherited and ends with no pods.", s.Name)
		case len(kept) > 0 && len(lost) > 0:
			d.warn("Service %s keeps its name and address, and loses its other ports: %s.", s.Name, strings.Join(lost, ", "))
		}
		if s.Name == d.names().ClientName() {
			d.followService(s, kept[0].Port)
		}
	}
	address := "Service " + d.names().ClientName() + ", once that exists"
	if names := d.inherited(); len(names) > 0 {
		address = "Service " + names[0] + " first"
	} else {
		d.warn("No Service for clients was seen. Each that selects the old pods and leads to port %d is inherited; "+
			"if one is called %s, spec.service must have its port and type.", d.old.clientPort, d.names().ClientName())
	}
	d.warn("Clients that dial pods by name, as in %s-0.%s, or through a headless Service, lose each member as it retires. Point them at %s.",
		d.oldName(), d.old.serviceName, address)
	for _, object := range d.near.list(policyKind) {
		policy := as[networkingv1.NetworkPolicy](object)
		if policy != nil && policy.Labels[v1alpha1.LabelCluster] == "" && (policy.Spec.PodSelector.Size() == 0 || selects(&policy.Spec.PodSelector, d.old.podLabels)) {
			d.warn("NetworkPolicy %s covers the old pods. It must let them and the new ones reach each other on any port; spec.networkPolicy guards the new.", policy.Name)
		}
	}
}

// followService is for the old Service that becomes Quorate's own, and so must not differ from spec.service.
func (d *draft) followService(s corev1.Service, port int32) {
	if port != d.kind.Ports().Client && len(validation.IsValidPortNum(int(port))) == 0 {
		d.spec.Service.Port = port
	}
	if s.Spec.Type == corev1.ServiceTypeNodePort || s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		d.spec.Service.Type = s.Spec.Type
	}
}

// serviceMetadata takes the labels and annotations that a tool gives its client Service.
func (d *draft) serviceMetadata(f *ledger.Field) {
	const most = 64
	if !slices.Contains(d.inherited(), d.names().ClientName()) {
		f.OmitEach("the old Service keeps them, and on a second they could claim the same name or address", "labels", "annotations")
		return
	}
	ours := &d.spec.Service
	for _, label := range f.At("labels").Fields() {
		if why := d.refuseMetadata(label, true); why != "" || len(ours.Labels) == most {
			label.Omit(cmp.Or(why, "spec.service takes no more"))
		} else {
			put(&ours.Labels, label.Key(), v1alpha1.LabelValue(label.Text()))
			label.Map("spec.service.labels")
		}
	}
	for _, note := range f.At("annotations").Fields() {
		if why := d.refuseMetadata(note, false); why != "" || len(ours.Annotations) == most {
			note.Omit(cmp.Or(why, "spec.service takes no more"))
		} else {
			put(&ours.Annotations, note.Key(), note.Text())
			note.Map("spec.service.annotations")
		}
	}
}

func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
