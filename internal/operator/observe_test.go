package operator

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/internal/plan"
)

func TestOwnership(t *testing.T) {
	p := testPass()
	controller := func(kind, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{Kind: kind, Name: name, UID: "earlier", Controller: new(true)}}
	}
	for name, tc := range map[string]struct {
		meta metav1.ObjectMeta
		want bool
	}{
		"labelled, with no owner":              {metav1.ObjectMeta{Labels: p.build.Selector()}, true},
		"unlabelled, of an earlier cluster":    {metav1.ObjectMeta{OwnerReferences: controller("EtcdCluster", "main")}, true},
		"labelled, but someone else's":         {metav1.ObjectMeta{Labels: p.build.Selector(), OwnerReferences: controller("Gateway", "main")}, false},
		"of a cluster whose name overlaps":     {metav1.ObjectMeta{OwnerReferences: controller("EtcdCluster", "main-0")}, false},
		"neither labelled nor owned":           {metav1.ObjectMeta{}, false},
		"labelled for another kind of cluster": {metav1.ObjectMeta{Labels: map[string]string{"quorate.dev/cluster": "main", "quorate.dev/kind": "Other"}}, false},
	} {
		if got := p.owns(&corev1.Service{ObjectMeta: tc.meta}); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}

func TestContainerTroubleQuotesTheCause(t *testing.T) {
	waiting := func(reason, message string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	ended := func(code int32, reason, message string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message}}
	}
	for _, tc := range []struct {
		status corev1.ContainerStatus
		reason plan.Reason
		ending string
	}{
		{corev1.ContainerStatus{State: waiting("PodInitializing", "")}, "", ""},
		{corev1.ContainerStatus{State: ended(0, "Completed", ""), RestartCount: 1}, "", ""},
		{corev1.ContainerStatus{State: waiting("ErrImagePull", "not found")}, plan.ImagePullFailed, "not found"},
		{corev1.ContainerStatus{State: waiting("CreateContainerConfigError", "no key")}, plan.ContainerFailed, "no key"},
		{corev1.ContainerStatus{State: ended(1, "Error", "starting\nfatal: why\n"), RestartCount: 2}, plan.CrashLoop, "exit code 1): fatal: why"},
		{corev1.ContainerStatus{State: waiting("CrashLoopBackOff", ""), LastTerminationState: ended(137, "OOMKilled", "chatter")}, plan.CrashLoop, "(OOMKilled, exit code 137)"},
	} {
		got := containerTrouble(&corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{tc.status}}}, time.Time{})
		if got == nil {
			got = &plan.Trouble{}
		}
		if got.Reason != tc.reason || !strings.HasSuffix(got.Detail, tc.ending) {
			t.Errorf("got %s: %s, want %s ending in %q", got.Reason, got.Detail, tc.reason, tc.ending)
		}
	}
}

func TestOnlyAKeyForOneNodeShowsThatAVolumeIsPinned(t *testing.T) {
	for key, want := range map[string]bool{
		"kubernetes.io/hostname": true, "metadata.name": true, "topology.topolvm.io/node": true, "openebs.io/nodename": true,
		"topology.kubernetes.io/zone": false, "topology.ebs.csi.aws.com/zone": false, "example.com/node-pool": false,
	} {
		if got := namesOneNode(key); got != want {
			t.Errorf("%s: got %t, want %t", key, got, want)
		}
	}
}

func TestTheDomainComesFromThePodsResolver(t *testing.T) {
	for resolver, want := range map[string]string{
		"nameserver 10.96.0.10\nsearch ops.svc.cluster.local svc.cluster.local cluster.local\n": "cluster.local",
		"search svc.svc.k8s.example. svc.k8s.example. k8s.example. corp.example":                "k8s.example",
		"search corp.example\n": "",
		"":                      "",
	} {
		if got := searchedDomain(resolver); got != want {
			t.Errorf("%q: got %q, want %q", resolver, got, want)
		}
	}
}
