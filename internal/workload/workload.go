// Package workload builds the Kubernetes objects of a cluster.
//
// Its functions call no API server and read no clock, and apart from new keys
// they give the same output for the same input. It may not know which store it
// describes: whatever differs between stores comes through Kind.
package workload

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// Kind is all that the operator's side knows about one store.
type Kind interface {
	// Name is the kind of its resource.
	Name() string
	// New and NewList return an empty resource and an empty list of them.
	New() v1alpha1.Cluster
	NewList() runtime.Object
	// Store names the container, the agent's driver and the binding's type.
	Store() string

	// Repository is where its stock image is, and Tag the tag of a version.
	Repository() string
	Tag(version string) string
	Ports() Ports
	// Requests are for resources about which the spec says nothing.
	Requests() corev1.ResourceList
	// Env is what the driver needs from Kubernetes, and what lets the store's own
	// tools work in its container without flags.
	Env(mode member.ClientTLS) []corev1.EnvVar
	// ReservesEnv reports whether the store would take a variable as a setting,
	// past the checks that the spec's own fields get, or a user would expect it to.
	ReservesEnv(name string) bool
	// Settings encodes the kind's own fields for the driver. Specs that mean
	// the same must give the same bytes, since a difference restarts members.
	Settings(c v1alpha1.Cluster) (json.RawMessage, error)
	// Upkeep has those of the kind's own fields that restart nobody.
	Upkeep(c v1alpha1.Cluster) Upkeep
	// CheckVersion says why a member cannot go from one version straight to
	// another, naming the one to go through.
	CheckVersion(from, to member.Version) error
	// Lowers reports whether a cluster must get member.Lower before it goes back a series.
	Lowers() bool
	// Footprint is the smallest volume on which a member can hold so many bytes of data.
	Footprint(data int64) int64
	// Address spells a "host:port" as a URI and as the store's clients take it.
	Address(hostPort string, mode member.ClientTLS) (uri, endpoints string)
}

// Upkeep is zero for a kind that has none of it.
type Upkeep struct {
	Defragmentation    v1alpha1.Schedule
	RootPasswordSecret v1alpha1.ObjectName
}

// Ports are those on which a member's store listens.
type Ports struct {
	Client int32
	// Metrics is served by the store, or else by its agent.
	Metrics int32
	// Peer are the ports that only other members dial.
	Peer []Port
	// Plain are those that are open besides, while a takeover has peers speak plain text.
	Plain []Port
}

// Tunnel is a way to a member from outside Kubernetes.
type Tunnel struct {
	// Address is a "host:port" on loopback.
	Address string
	Mode    member.ClientTLS
	// Dir holds the keys of the client Secret, as files.
	Dir string
	// Nameless means that the server's certificate need not name loopback.
	Nameless bool
	// Password is root's, if the store asks for one.
	Password string
}

// Port is a named TCP port.
type Port struct {
	Name   string
	Number int32
}

// Platform is what the operator's installation adds to every cluster. It shapes
// new pods, and never makes a running one out of date.
type Platform struct {
	// AgentImage is a full reference, and is used as it is.
	AgentImage      string
	AgentPullPolicy corev1.PullPolicy
	// ImageRegistry replaces the host of a store's repository. It may have a path.
	ImageRegistry string
	// Repositories replace the kinds' own, by Kind.Store.
	Repositories map[string]string
	PullSecrets  []string
	// ClusterDomain is "cluster.local" if empty.
	ClusterDomain string
	// OperatorNamespace is where the operator's pods are. If it is empty, a NetworkPolicy lets them in from any.
	OperatorNamespace string
	// OpenShift leaves a pod's user and groups for the platform to assign.
	OpenShift bool
	// RolloutMode is that of clusters which name none, and Automatic if empty.
	RolloutMode v1alpha1.RolloutMode
}

// Image is the image that a member of this kind runs on template t.
func (p Platform) Image(k Kind, t Template) string {
	if t.Image != "" {
		return t.Image
	}
	repository := p.Repositories[k.Store()]
	if repository == "" {
		repository = k.Repository()
	}
	return p.Mirror(repository) + ":" + k.Tag(t.Version)
}

// Mirror is a repository's name in ImageRegistry, if there is one.
func (p Platform) Mirror(repository string) string {
	if p.ImageRegistry == "" {
		return repository
	}
	return strings.TrimSuffix(p.ImageRegistry, "/") + "/" + withoutHost(repository)
}

// withoutHost follows the container runtimes' rule for telling a registry's
// host from the first part of a path.
func withoutHost(repository string) string {
	first, rest, ok := strings.Cut(repository, "/")
	if ok && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return rest
	}
	return repository
}

// Builder builds the objects of one incarnation of one cluster.
type Builder struct {
	Kind        Kind
	Platform    Platform
	Cluster     v1alpha1.Cluster
	Incarnation member.Incarnation
	Takeover    Takeover
}
