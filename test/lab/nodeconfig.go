package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/image"
)

const containerdConfig = `version = 2
root = "$DIR/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"] # it would write to the machine's /opt
[grpc]
address = "$DIR/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE"
restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$CNI"
conf_dir = "$DIR/cni"
`

const cniConfig = `{
  "cniVersion": "0.4.0",
  "name": "pods",
  "plugins": [{
    "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
    "ipam": {"type": "host-local", "subnet": "$PODS"}
  }]
}
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$DIR/containerd.sock
# Only the lab's own network reaches a kubelet.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$DNS]
clusterDomain: "$DOMAIN"
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
# An image that was collected could not be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
kubeAPIQPS: 200
kubeAPIBurst: 400
eventRecordQPS: 0
# A heartbeat is sent four times a lease.
nodeLeaseDurationSeconds: 12
nodeStatusUpdateFrequency: 4s
featureGates:
  # Tolerates the sysctls and limits that the kubelet may not set.
  KubeletInUserNamespace: true
  # Without a cgroup for each pod, this crashes the kubelet when a pod is deleted by force as it starts.
  InPlacePodVerticalScaling: false
`

// configure writes the settings of a node's daemons.
func (s state) configure(n node) error {
	fill := strings.NewReplacer("$DIR", n.path(), "$PAUSE", image.PauseTag, "$CNI", s.Tools.CNIDir(),
		"$PODS", n.podCIDR(), "$DNS", hubIP, "$DOMAIN", s.Domain)
	for _, dir := range []string{"cni", "loaded", "var/lib", "var/log"} {
		if err := os.MkdirAll(n.path(dir), 0o755); err != nil {
			return err
		}
	}
	for file, template := range map[string]string{
		"containerd.toml":                     containerdConfig,
		"kubelet.yaml":                        kubeletConfig,
		filepath.Join("cni", "pods.conflist"): cniConfig,
	} {
		if err := os.WriteFile(n.path(file), []byte(fill.Replace(template)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (n node) kubeletArgs() []string {
	return []string{
		"--config=" + n.path("kubelet.yaml"), "--kubeconfig=" + insideKubeconfig, "--node-ip=" + n.ip(),
		fmt.Sprintf("--node-labels=topology.kubernetes.io/zone=z%d", n),
		"--housekeeping-interval=30s",
	}
}

func (n node) containerdListens(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", n.socket())
	if err != nil {
		return err
	}
	return conn.Close()
}
