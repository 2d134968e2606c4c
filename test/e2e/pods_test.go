//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/test/rig"
)

func TestRollingChange(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {
		c.start()
		c.lead("main-1")
		sessionsSurvived := c.holdSessions()
		// The cut holds for the pod's IP, so a new pod is well again.
		c.cutOff("main-2")
		want := []string{"main-2", "main-0", "main-1"}
		if got := c.roll(c.Kind.Harmless); !slices.Equal(got, want) {
			t.Errorf("the members restarted in the order %v, want %v: the one that is down first, the leader last", got, want)
		}
		c.verifySame()
		sessionsSurvived()
	})
}

// roll makes a change, and returns the order in which the seats lost their
// pods. It fails if one does so before the one before has been ready.
func (c *cluster) roll(edit rig.Edit) (order []string) {
	c.t.Helper()
	return c.startRoll(edit)()
}

// startRoll is roll in two halves.
func (c *cluster) startRoll(edit rig.Edit) (finish func() (order []string)) {
	c.t.Helper()
	var before corev1.PodList
	c.must(env.Kube.List(c.ctx, &before, client.InNamespace(c.Namespace)))
	old := map[types.UID]bool{}
	for _, pod := range before.Items {
		old[pod.UID] = true
	}
	ctx, cancel := context.WithTimeout(c.ctx, rig.Patience)
	c.t.Cleanup(cancel)
	pods, err := env.Client().CoreV1().Pods(c.Namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: before.ResourceVersion})
	c.must(err)
	c.update(edit)
	return func() []string {
		c.t.Helper()
		defer pods.Stop()
		return c.followRoll(pods.ResultChan(), old)
	}
}

func (c *cluster) followRoll(events <-chan watch.Event, old map[types.UID]bool) (order []string) {
	c.t.Helper()
	var restarting string
	for event := range events {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			break
		}
		switch seat := pod.Labels[v1alpha1.LabelMember]; {
		case old[pod.UID] && pod.DeletionTimestamp != nil && !slices.Contains(order, seat):
			if restarting != "" {
				c.must(fmt.Errorf("%s was stopped before %s was back", seat, restarting))
			}
			order, restarting = append(order, seat), seat
		case !old[pod.UID] && seat == restarting && rig.PodReady(*pod):
			if restarting = ""; len(order) == len(old) {
				return order
			}
		}
	}
	c.must(fmt.Errorf("gave up waiting for the rollout, after %v", order))
	return nil
}

func TestPodInCrashBackOffIsRecreated(t *testing.T) {
	t.Parallel()
	c := startCluster(t, rig.Etcd)
	seat := c.followers()[0]
	crashing := c.pod(seat).UID
	c.await("the pod has been made anew", func(ctx context.Context) error {
		agent, running := c.Process(ctx, seat, rig.AgentProgram)
		var pod corev1.Pod
		if err := env.Kube.Get(ctx, c.Key(rig.PodName(seat)), &pod); err != nil || pod.UID != crashing {
			return err
		}
		if running == nil {
			_ = agent.Signal(syscall.SIGKILL)
		}
		return errors.New("it is still the same")
	})
	c.verifySame()
}

func TestMemberCutOffFromItsPeers(t *testing.T) {
	t.Parallel()
	sideBySide(t, kinds, func(t *testing.T, c *cluster) {
		c.start(replaceAfter(time.Second))
		objects := c.unchanged(podKind, claimKind)
		for _, role := range []string{"a follower", "the leader"} {
			c.step(role)
			seat := c.view.Leader
			if role == "a follower" {
				seat = c.followers()[0]
			}
			heal := c.cutOff(seat)
			c.awaitWrites(20)
			c.holds("it gets no clients and keeps its data", quiet, all(c.notServed(seat), objects, c.listUnchanged))
			c.wantCaughtUpOnceReady(seat, heal)
			c.verifySame()
		}
		c.must(objects(c.ctx))
	})
}

// wantCaughtUpOnceReady heals a member, and wants it to have all that was
// acknowledged until then by the time that it first passes its readiness probe.
func (c *cluster) wantCaughtUpOnceReady(seat string, heal func()) {
	c.t.Helper()
	// A member applies a write before it acknowledges it.
	var want uint64
	for _, other := range c.view.Seats() {
		if other != seat {
			applied, err := c.Applied(c.ctx, other)
			c.must(err)
			want = max(want, applied)
		}
	}
	heal()
	// The pod's condition would lag, and give the member time to catch up.
	c.await(seat+" passes its readiness probe", func(context.Context) error {
		_, err := c.fetch(seat, member.ProbePort, member.ReadyPath, nil)
		return err
	})
	got, err := c.Applied(c.ctx, seat)
	c.must(err)
	if got < want {
		c.t.Errorf("%s is ready at position %d, want at least %d", seat, got, want)
	}
}

// TestStatusQuotesWhyASeatCannotStart mends each fault with the edit that makes the next.
func TestStatusQuotesWhyASeatCannotStart(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {

		c.step("a missing storage class")
		c.must(c.Create(c.ctx, rig.Replicas(1), func(s rig.Spec) { s.Storage.StorageClassName = new("no-such-class") }))
		c.awaitStatus(rig.Is(stalled, "no-such-class"))

		c.step("no node fits")
		c.update(podTemplate(`{"spec": {"nodeSelector": {"no-such": "label"}}}`), func(s rig.Spec) { s.Storage.StorageClassName = nil })
		c.awaitStatus(rig.Is(stalled, "main-0", "didn't match Pod's node affinity/selector"))

		c.step("an image that cannot be pulled")
		const missing = "127.0.0.1:1/no-such-image:1"
		c.update(podTemplate(""), func(s rig.Spec) { s.Image = missing })
		c.awaitStatus(rig.Is(stalled, "main-0", missing, "connection refused"))

		c.step("a setting that the store does not know")
		c.update(c.Kind.Fatal, func(s rig.Spec) { s.Image = "" })
		c.awaitStatus(rig.Is(stalled, "main-0", c.Kind.Complaint))

		c.step("all mended")
		c.update(c.Kind.Mended)
		c.must(c.AwaitReady(c.ctx))
		c.startWriter()
		c.verify()

		c.step("that setting again, on the only member of a cluster with data")
		c.update(rehearse(false), c.Kind.Fatal)
		c.awaitStatus(rig.IsNot(ready), mentions(c.Kind.Complaint))
		c.update(c.Kind.Mended)
		c.verifySame()
	})
}

func TestRepairBlockedByQuota(t *testing.T) {
	t.Parallel()
	sideBySide(t, etcdIfShort(kinds), func(t *testing.T, c *cluster) {
		c.start()
		for i, limited := range []corev1.ResourceName{corev1.ResourcePersistentVolumeClaims, corev1.ResourcePods} {
			c.step(fmt.Sprint("a quota on ", limited))
			quota := &corev1.ResourceQuota{
				ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "too-few-" + string(limited)},
				Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{limited: resource.MustParse("2")}},
			}
			c.must(env.Kube.Create(c.ctx, quota))
			c.kubectl("wait", "resourcequota/"+quota.Name, fmt.Sprintf("--for=jsonpath={.status.used.%s}=3", limited), "--timeout=2m")

			seat := c.Seat(i)
			c.must(c.DeleteClaimAndPod(c.ctx, seat))
			c.awaitStatus(rig.Is(available), rig.Is(degraded), rig.IsNot(ready), mentions("exceeded quota: "+quota.Name))

			c.must(env.Kube.Delete(c.ctx, quota))
			c.verifyReplaced(seat)
		}
	})
}

// mentions wants a phrase in lastError or in any condition's message.
func mentions(phrase string) rig.StatusCheck {
	return func(s v1alpha1.ClusterStatus) error {
		said := []string{s.LastError}
		for _, condition := range s.Conditions {
			said = append(said, condition.Message)
		}
		if !strings.Contains(strings.Join(said, "\n"), phrase) {
			return fmt.Errorf("status says %q, want %q in it", said, phrase)
		}
		return nil
	}
}

func allPodsDeletedWithoutTheOperator(_ *testing.T, c *cluster) {
	stop := c.runLocalOperator()
	c.start()
	stop()
	for _, grace := range []int64{30, 0} {
		c.step(fmt.Sprintf("with a grace period of %d s", grace))
		c.restartAllPods(client.GracePeriodSeconds(grace))
		c.await("the same members have returned", func(ctx context.Context) error {
			_, err := c.Voters(ctx, 3)
			return err
		})
		c.must(c.listUnchanged(c.ctx))
		c.awaitWrites(10)
	}
	c.runLocalOperator()
	c.verifySame()
}

// restartAllPods deletes every pod at once, and waits until the old ones are gone.
func (c *cluster) restartAllPods(options ...client.DeleteOption) {
	c.t.Helper()
	pods, err := c.Pods(c.ctx)
	c.must(err)
	for seat := range pods {
		c.must(c.DeletePod(c.ctx, seat, options...))
	}
	for _, pod := range pods {
		c.must(env.AwaitGone(c.ctx, &pod))
	}
}
