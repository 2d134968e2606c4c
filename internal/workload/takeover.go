package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// TakeoverFile is in each seat's Secret, for a record that is lost.
	TakeoverFile = "takeover.json"
	// inheritedAnnotation is on a Service that a takeover has inherited, and says how it was before.
	inheritedAnnotation = ownPrefix + "inherited"
)

// Takeover is what one changes about a cluster's objects. It is zero if there has been none.
type Takeover struct {
	// Old is nil unless the agents are to speak to the old cluster.
	Old *member.OldCluster
	// Services are the old cluster's, whose names the new members answer to.
	Services               []string
	AcceptPlain, DialPlain bool
	// Entangled keeps the cluster from owning what the old one has come to depend on, so that no cascade can take that.
	Entangled bool
	// Record is the content of TakeoverFile.
	Record []byte
}

// addTakeover adds those of its files that an agent reads.
func (b Builder) addTakeover(files Files, brought Brought) {
	t := b.Takeover
	if t.AcceptPlain {
		files[member.AcceptPlainFile] = []byte("yes")
	}
	if t.DialPlain {
		files[member.DialPlainFile] = []byte("yes")
	}
	if t.Old == nil {
		return
	}
	old := *t.Old
	old.Names, old.Guests = b.aliases(), b.Cluster.ClusterSpec().Size()
	files[member.OldClusterFile], _ = json.Marshal(old) // it has no field that could fail
	if brought.Client != nil {
		files[member.OldCertFile], files[member.OldKeyFile] = brought.Client[corev1.TLSCertKey], brought.Client[corev1.TLSPrivateKeyKey]
	}
}

func (b Builder) aliases() (names []string) {
	for _, service := range b.Takeover.Services {
		names = append(names, b.spellings(service)...)
	}
	return names
}

// before is a stored format: fields may be added, never changed.
type before struct {
	Format   int                  `json:"format"`
	Labels   map[string]string    `json:"labels,omitempty"`
	Selector map[string]string    `json:"selector"`
	Ports    []corev1.ServicePort `json:"ports"`
	NotReady bool                 `json:"publishNotReadyAddresses,omitempty"`
}

// IsInherited reports whether a Service came with a takeover.
func IsInherited(s *corev1.Service) bool { return s.Annotations[inheritedAnnotation] != "" }

// Inherit returns an old Service as it is to be: with only the given ports, which lead to the members' client port.
// It loses its owners, who would take it with them.
func (b Builder) Inherit(old *corev1.Service, ports []corev1.ServicePort, open bool) *corev1.Service {
	s, ours := old.DeepCopy(), b.ClientService(open)
	if !IsInherited(old) {
		was, _ := json.Marshal(before{1, old.Labels, old.Spec.Selector, old.Spec.Ports, old.Spec.PublishNotReadyAddresses})
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, inheritedAnnotation, string(was))
	}
	for key, value := range b.meta(s.Name).Labels {
		metav1.SetMetaDataLabel(&s.ObjectMeta, key, value)
	}
	s.OwnerReferences, s.Spec.Selector, s.Spec.PublishNotReadyAddresses, s.Spec.Ports = ours.OwnerReferences, ours.Spec.Selector, false, slices.Clone(ports)
	for i := range s.Spec.Ports {
		s.Spec.Ports[i].TargetPort = intstr.FromInt32(b.Kind.Ports().Client)
	}
	return s
}

// Return is the inverse of Inherit, but for the owners, which may be gone.
func Return(inherited *corev1.Service) (*corev1.Service, error) {
	var was before
	if err := json.Unmarshal([]byte(inherited.Annotations[inheritedAnnotation]), &was); err != nil {
		return nil, fmt.Errorf("the annotation %s of Service %s: %w", inheritedAnnotation, inherited.Name, err)
	}
	s := inherited.DeepCopy()
	maps.DeleteFunc(s.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, ownPrefix) })
	s.OwnerReferences, s.Labels = nil, was.Labels
	s.Spec.Selector, s.Spec.Ports, s.Spec.PublishNotReadyAddresses = was.Selector, was.Ports, was.NotReady
	return s, nil
}
