// Package etcdkind describes etcd to the operator: its resource, image, ports
// and settings.
//
// It never speaks to etcd and links none of its code. What it has in common
// with the agent's driver is in package settings.
package etcdkind

import (
	"encoding/json"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/internal/workload"
)

// Kind is the workload.Kind of EtcdCluster.
type Kind struct{}

var _ workload.Kind = Kind{}

// Name implements workload.Kind.
func (Kind) Name() string { return "EtcdCluster" }

// New implements workload.Kind.
func (Kind) New() v1alpha1.Cluster { return &v1alpha1.EtcdCluster{} }

// NewList implements workload.Kind.
func (Kind) NewList() runtime.Object { return &v1alpha1.EtcdClusterList{} }

// Store implements workload.Kind.
func (Kind) Store() string { return settings.Name }

// Repository implements workload.Kind.
func (Kind) Repository() string { return "gcr.io/etcd-development/etcd" }

// Tag implements workload.Kind.
func (Kind) Tag(version string) string { return "v" + version }

// Ports implements workload.Kind.
func (Kind) Ports() workload.Ports {
	return workload.Ports{
		Client:  settings.ClientPort,
		Metrics: settings.MetricsPort,
		Peer:    []workload.Port{{Name: "peer", Number: settings.PeerPort}},
		Plain:   []workload.Port{{Name: "plain-peer", Number: settings.PlainPeerPort}},
	}
}

// Requests cover a quiet member and its agent.
func (Kind) Requests() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("50m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}
}

// Env points etcdctl at the member in its own pod.
func (k Kind) Env(mode member.ClientTLS) []corev1.EnvVar {
	_, local := k.Address(net.JoinHostPort("127.0.0.1", strconv.Itoa(settings.ClientPort)), mode)
	env := []corev1.EnvVar{{Name: "ETCDCTL_ENDPOINTS", Value: local}}
	file := func(variable, name string) {
		env = append(env, corev1.EnvVar{Name: variable, Value: path.Join(member.TLSDir, name)})
	}
	if mode != member.Disabled {
		file("ETCDCTL_CACERT", member.ServerCAFile)
	}
	if mode == member.Mutual {
		file("ETCDCTL_CERT", member.AdminCertFile)
		file("ETCDCTL_KEY", member.AdminKeyFile)
	}
	return env
}

// ReservesEnv covers etcd's habit of reading every flag from a variable too.
func (Kind) ReservesEnv(name string) bool { return strings.HasPrefix(name, "ETCD_") }

// Settings implements workload.Kind.
func (k Kind) Settings(c v1alpha1.Cluster) (json.RawMessage, error) {
	cluster, ok := c.(*v1alpha1.EtcdCluster)
	if !ok {
		return nil, fmt.Errorf("%s is a %T, not an %s", c.GetName(), c, k.Name())
	}
	etcd := &cluster.Spec.Etcd
	mode, retention := etcd.Compaction.Policy()
	if mode == v1alpha1.CompactionPeriodic {
		d, err := time.ParseDuration(retention)
		if err != nil {
			return nil, fmt.Errorf("spec.etcd.compaction.retention: %w", err)
		}
		retention = d.String() // 60m and 1h are the same
	}
	flags := make(map[string]string, len(etcd.Flags))
	for name, value := range etcd.Flags {
		flags[name] = string(value)
	}
	return json.Marshal(settings.Settings{
		QuotaBytes:          etcd.QuotaBytes(),
		CompactionMode:      settings.CompactionMode(mode),
		CompactionRetention: retention,
		ExtensiveMetrics:    etcd.Metrics == v1alpha1.MetricsExtensive,
		Flags:               flags,
	})
}

// Upkeep implements workload.Kind.
func (Kind) Upkeep(c v1alpha1.Cluster) workload.Upkeep {
	cluster, ok := c.(*v1alpha1.EtcdCluster)
	if !ok {
		return workload.Upkeep{}
	}
	return workload.Upkeep{Defragmentation: cluster.Spec.Etcd.Defragmentation.Schedule, RootPasswordSecret: cluster.Spec.Etcd.RootPasswordSecret}
}

// Footprint allows for the snapshot that a member takes in beside its database,
// and for two files of log, which etcd makes at their full size.
func (Kind) Footprint(data int64) int64 { return 2*data + 128<<20 }

// Address gives one URL for both, since that is what etcd's clients take.
func (Kind) Address(hostPort string, mode member.ClientTLS) (uri, endpoints string) {
	uri = "https://" + hostPort
	if mode == member.Disabled {
		uri = "http://" + hostPort
	}
	return uri, uri
}
