//go:build lab

package e2e

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/rig"
)

// A takeover is a cluster that is yet to be created, beside an old one that has clients.
type takeover struct {
	*cluster
	old rig.Old
	// app connects as its clients do.
	app    *rig.Cluster
	tenant rig.Tenant
	// service is the clients' as it was at first.
	service corev1.Service
}

func newTakeover(t *testing.T, old rig.Old) *takeover {
	t.Helper()
	if old.Kind.Name == rig.Etcd.Name {
		loadEtcd(t, old.Kind)
	}
	if old.Image == image.DebianEtcdTag {
		must(t, env.LoadDebianEtcd(t.Context()))
	}
	k := &takeover{cluster: newCluster(t, old.Kind), old: old}
	app, err := k.RunOld(k.ctx, old)
	k.must(err)
	k.app = app
	writer, err := app.StartWriter(k.ctx)
	k.must(err)
	t.Cleanup(writer.Stop)
	k.writers = append(k.writers, writer)
	k.tenant, err = app.MoveIn(k.ctx)
	k.must(err)
	t.Cleanup(k.tenant.Close)
	k.must(env.Kube.Get(k.ctx, k.Key(old.Service), &k.service))
	return k
}

func (k *takeover) oldSize() int {
	var set appsv1.StatefulSet
	k.must(env.Kube.Get(k.ctx, k.Key(k.old.Name), &set))
	return int(*set.Spec.Replicas)
}

// refuses also shows that the old cluster is as it was.
func (k *takeover) refuses(phrases ...string) {
	k.t.Helper()
	k.awaitStatus(rig.Is(stalled, phrases...))
	var now corev1.Service
	k.must(env.Kube.Get(k.ctx, k.Key(k.old.Service), &now))
	if k.awaitWrites(2); now.ResourceVersion != k.service.ResourceVersion || k.oldSize() != k.old.Size {
		k.t.Errorf("a takeover that is refused for %q has changed the old cluster", phrases)
	}
}

// awaitPhase has patience for each phase by itself.
func (k *takeover) awaitPhase(phases ...string) {
	k.t.Helper()
	for i := range phases {
		k.await("the takeover is "+phases[i], func(ctx context.Context) error {
			var record corev1.ConfigMap
			err := env.Kube.Get(ctx, k.Key("main-state"), &record)
			for _, phase := range phases[i:] {
				if err != nil || strings.Contains(record.Data["record.json"], `"phase": "`+phase+`"`) {
					return err
				}
			}
			return k.CheckStatus(ctx, rig.Is(ready, "in another phase"))
		})
	}
}

func (k *takeover) verifyTakenOver(copied bool) {
	k.t.Helper()
	k.awaitPhase("Retiring", "Securing", "Done")
	k.verify()
	k.must(k.tenant.Kept(k.ctx, copied))
	k.wantAddress()
	if got := k.oldSize(); got != 0 {
		k.t.Errorf("the old StatefulSet has %d pods", got)
	}
	pods, err := k.Pods(k.ctx)
	k.must(err)
	for seat, pod := range pods {
		if seat == k.view.Leader || !k.isZooKeeper() {
			k.wantMutualTLS(net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(k.Kind.PeerPorts[0])))
		}
		var secret corev1.Secret
		k.must(env.Kube.Get(k.ctx, k.Key(seat+"-"+k.incarnation()), &secret))
		for _, file := range []string{member.AcceptPlainFile, member.DialPlainFile, member.OldClusterFile, member.OldKeyFile} {
			if secret.Data[file] != nil {
				k.t.Errorf("%s still has %s", seat, file)
			}
		}
	}
}

// wantMutualTLS wants a certificate from the cluster's own CA, too.
func (k *takeover) wantMutualTLS(address string) {
	k.t.Helper()
	conn, err := env.DialContext(k.ctx, "tcp", address)
	k.must(err)
	defer conn.Close()
	if got := store.GreetOver(k.ctx, conn); got.Mode != member.Mutual || !strings.Contains(got.Chain[0].Issuer.CommonName, "main-peer-ca") {
		k.t.Errorf("the peer port %s is %s, want it mutual under the cluster's own CA", address, got.Mode)
	}
}

// wantAddress also wants every old volume.
func (k *takeover) wantAddress() {
	k.t.Helper()
	var now corev1.Service
	if k.must(env.Kube.Get(k.ctx, k.Key(k.old.Service), &now)); now.Spec.ClusterIP != k.service.Spec.ClusterIP {
		k.t.Errorf("the clients' Service has the address %s, want %s", now.Spec.ClusterIP, k.service.Spec.ClusterIP)
	}
	for n := range k.old.Size {
		var claim corev1.PersistentVolumeClaim
		if k.must(env.Kube.Get(k.ctx, k.Key(fmt.Sprintf("data-%s-%d", k.old.Name, n)), &claim)); claim.DeletionTimestamp != nil {
			k.t.Errorf("the old claim %s is being deleted", claim.Name)
		}
	}
}

// verifyBackedOut is for when none of Quorate's pods is left.
func (k *takeover) verifyBackedOut() {
	k.t.Helper()
	k.await("the new pods are gone", func(ctx context.Context) error {
		pods, err := k.Pods(ctx)
		if len(pods) > 0 {
			return fmt.Errorf("%d are left", len(pods))
		}
		return err
	})
	k.awaitWrites(5)
	k.must(k.writers[0].VerifyThrough(k.ctx, k.app))
	k.must(k.tenant.Kept(k.ctx, false))
	k.wantAddress()
	var now corev1.Service
	k.must(env.Kube.Get(k.ctx, k.Key(k.old.Service), &now))
	if got, want := fmt.Sprint(now.Labels, now.Spec.Selector, now.Spec.Ports), fmt.Sprint(k.service.Labels, k.service.Spec.Selector, k.service.Spec.Ports); got != want {
		k.t.Errorf("the clients' Service is %s, want %s as before", got, want)
	}
}

func allowDowntime(s rig.Spec) { s.Bootstrap.FromCluster.AllowDowntime = true }
func backOut(s rig.Spec)       { s.Bootstrap = nil }

func TestTakeOverEtcdWithAPasswordAndAStopHook(t *testing.T) {
	t.Parallel()
	k := newTakeover(t, rig.LikeBitnami)
	k.must(k.Create(k.ctx, k.old.TakeOver, func(s rig.Spec) { s.TLS.Client, s.Etcd.RootPasswordSecret = "Mutual", "" }))
	k.refuses("TakeoverRefused", "set spec.tls.client to Disabled")
	k.update(func(s rig.Spec) { s.TLS.Client = "Disabled" })
	k.refuses("TakeoverRefused", "spec.etcd.rootPasswordSecret")
	k.update(k.old.TakeOver, atVersion(rig.Etcd.Version))
	k.refuses("TakeoverRefused", "set spec.version to a release of 3.5")
	k.update(atVersion(k.Kind.Version))
	k.verifyTakenOver(false)

	k.step("the old tool prunes its Service")
	k.must(env.Kube.Delete(k.ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: k.old.Service}}))
	k.await("it is back", func(ctx context.Context) error { return env.Kube.Get(ctx, k.Key(k.old.Service), &corev1.Service{}) })
	k.wantAddress()
	k.verifySame()
}

const druidDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: etcds.druid.gardener.cloud}, spec: {
  group: druid.gardener.cloud, scope: Namespaced, names: {kind: Etcd, plural: etcds},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestTakeOverEtcdUnderTheUsersCA(t *testing.T) {
	t.Parallel()
	k := newTakeover(t, rig.LikeDruid)
	k.must(env.Apply(k.ctx, k.Namespace, "---\n"+druidDefinition))
	k.await("its resource is made", func(ctx context.Context) error {
		return env.Apply(ctx, k.Namespace, "---\n{apiVersion: druid.gardener.cloud/v1alpha1, kind: Etcd, metadata: {name: main}}")
	})
	owned := fmt.Sprintf(`--patch={"metadata": {"ownerReferences": [{"apiVersion": "druid.gardener.cloud/v1alpha1", "kind": "Etcd", "name": "main", "controller": true, "uid": %q}]}}`,
		k.kubectl("get", "etcds/main", "--output=jsonpath={.metadata.uid}"))
	k.kubectl("patch", "statefulset/main", owned)
	k.kubectl("patch", "service/main-client", owned)
	k.must(env.Kube.Get(k.ctx, k.Key(k.old.Service), &k.service))

	k.must(k.Create(k.ctx, k.old.TakeOver, func(s rig.Spec) { s.TLS.CASecret, s.Service.Port = "", 12379 }))
	k.refuses("TakeoverRefused", "kubectl annotate etcd main")
	k.kubectl("annotate", "etcds/main", "druid.gardener.cloud/suspend-etcd-spec-reconcile=true", "druid.gardener.cloud/disable-etcd-component-protection=true")
	k.refuses("TakeoverRefused", "set spec.service.port to 2379")
	k.update(func(s rig.Spec) { s.Service.Port = 0 })
	k.refuses("TakeoverRefused", "would not trust the new members")
	k.update(k.old.TakeOver)
	k.verifyTakenOver(false)

	k.step("the old resource is deleted")
	k.kubectl("delete", "etcds/main", "--cascade=foreground")
	k.wantAddress()
	k.verifySame()
}

func TestTakeOverZooKeeper(t *testing.T) {
	t.Parallel()
	k := newTakeover(t, rig.LikePravega)
	k.must(k.Create(k.ctx, k.old.TakeOver))
	k.verifyTakenOver(false)
}

func TestTakeOverZooKeeperUnderTheUsersCA(t *testing.T) {
	t.Parallel()
	k := newTakeover(t, rig.SecuredZooKeeper)
	k.must(k.Create(k.ctx, k.old.TakeOver, func(s rig.Spec) { s.Bootstrap.FromCluster.PeerCASecret = "" }))
	k.refuses("TakeoverRefused", "peerCASecret")
	k.update(k.old.TakeOver)
	k.verifyTakenOver(false)
}

func TestCopyEtcd34(t *testing.T) {
	t.Parallel()
	copyAfterAsking(t, rig.LikeDruidByDefault, "it runs etcd 3.4")
}

func TestCopyAStaticZooKeeper(t *testing.T) {
	t.Parallel()
	copyAfterAsking(t, rig.StaticZooKeeper, "reconfigEnabled")
}

func copyAfterAsking(t *testing.T, old rig.Old, cause string) {
	k := newTakeover(t, old)
	k.must(k.Create(k.ctx, k.old.TakeOver))
	k.refuses("DowntimeNeeded", cause, "for about")
	k.update(allowDowntime)
	k.verifyTakenOver(true)
}

// It is backed out of twice: by an edit once a new member votes, and by a deletion that cascades once an old one has left.
func TestBackOutOfATakeover(t *testing.T) {
	t.Parallel()
	for _, old := range []rig.Old{rig.LikeDruid, rig.SecuredZooKeeper} {
		if testing.Short() && old.Kind.Name != rig.Etcd.Name {
			continue
		}
		t.Run(old.Kind.String(), func(t *testing.T) {
			k := newTakeover(t, old)
			k.must(k.Create(k.ctx, k.old.TakeOver))
			k.awaitStatus(rig.MemberIs("main-0", v1alpha1.MemberReady))
			k.update(backOut)
			k.awaitStatus(rig.Is(stalled, "BackedOut"))
			k.awaitWrites(5)

			k.step("again")
			k.update(k.old.TakeOver)
			k.await("an old member has left", func(context.Context) error {
				if size := k.oldSize(); size == old.Size {
					return fmt.Errorf("it has %d", size)
				}
				return nil
			})
			k.must(k.Delete(k.ctx, client.PropagationPolicy(metav1.DeletePropagationForeground)))
			k.verifyBackedOut()
		})
	}
}

func TestCrashAnywhereInATakeover(t *testing.T) {
	must(t, env.LoadProduct(t.Context(), image.Failpoints))
	stopOperator(t)
	for name, old := range map[string]rig.Old{"plain": rig.LikeBitnami, "secured": rig.LikeDruid, "copied": rig.LikeDruidByDefault, "zookeeper": rig.LikePravega} {
		t.Run(name, func(t *testing.T) {
			for failpoint, passes := range map[string]int{"beforeChange": 1, "afterChange": 0} {
				t.Run(failpoint, func(t *testing.T) {
					t.Parallel()
					k := newTakeover(t, old)
					deaths := k.runDyingOperator(failpoint, passes)
					k.must(k.Create(k.ctx, k.old.TakeOver, allowDowntime))
					k.verifyTakenOver(name == "copied")
					if t.Logf("the operator died %d times", deaths.Load()); deaths.Load() < 30 {
						t.Error("want at least 30 deaths")
					}
				})
			}
		})
	}
}
