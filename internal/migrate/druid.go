package migrate

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// fromDruid takes both shapes that etcd-druid's one API version has had.
func fromDruid(d *draft) error {
	spec := d.root.At("spec")
	store := spec.At("etcd")
	if err := d.begin(druidSet(d.oldName(), spec)); err != nil {
		return err
	}
	runs, err := d.setVersion("")
	if err != nil {
		return err
	}
	if runs == "" {
		d.warn("etcd-druid runs etcd 3.4 unless it has been told to run 3.5, and spec.version %s suits both; --store-version says which. "+
			"3.4 cannot be joined, and is moved by copy. %s", d.spec.Version, aboutCopies)
	}
	d.replicas(spec.At("replicas"), spec.At("replicas").Int(0))
	if store.At("tls").Exists() && d.spec.Size() > 1 {
		d.warn("In this shape etcd-druid runs one pod whatever replicas says. The new cluster has %d members.", d.spec.Size())
	}
	class := spec.At("storageClass")
	if class.Text() == "" {
		class = nil // to etcd-druid that means the default class, and to Kubernetes none
	}
	d.storage(cmp.Or(spec.At("volumeClaimTemplate").Text(), d.oldName()), spec.At("storageCapacity"), class, "16Gi")
	d.spec.Resources = d.resources(store.At("resources"), "spec.resources")

	d.podLabels(spec.At("labels"))
	d.podAnnotations(spec.At("annotations"))
	d.placement(spec.At("schedulingConstraints"))
	carry(spec.At("priorityClassName"), &d.pod.Spec.PriorityClassName)
	d.serviceMetadata(store.At("clientService"))
	store.At("clientPort").Map("spec.bootstrap.fromCluster.clientPort")

	d.druidSettings(spec)
	d.druidTLS(store, joinable(runs))
	d.druidBackup(spec.At("backup"))
	omitDruidsOwn(spec)
	d.holdResource()
	d.suspendDruid(d.oldName())
	return nil
}

func druidSet(name string, spec *ledger.Field) oldSet {
	today := map[string]string{"app.kubernetes.io/managed-by": "etcd-druid", "app.kubernetes.io/part-of": name}
	earlier := map[string]string{"name": "etcd", "instance": name}
	old := oldSet{
		store: etcd, serviceName: name + "-peer", clientPort: spec.Get("etcd.clientPort").Int(2379),
		selectors: []metav1.LabelSelector{{MatchLabels: today}, {MatchLabels: earlier}},
		podLabels: map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/component": "etcd-statefulset"},
	}
	if spec.Get("etcd.tls").Exists() {
		old.serviceName = name + "-client"
	}
	// Releases in between gave the StatefulSet this one.
	given := ledger.Decode[metav1.LabelSelector](spec.At("selector"))
	old.selectors = append(old.selectors, given)
	for _, labels := range []map[string]string{texts(spec.At("labels")), given.MatchLabels, earlier, today} {
		maps.Copy(old.podLabels, labels)
	}
	old.services = []corev1.Service{toolService(name+"-client", today, old.clientPort, spec.Get("etcd.serverPort").Int(2380), spec.Get("backup.port").Int(8080))}
	return old
}

func texts(f *ledger.Field) map[string]string {
	all := map[string]string{}
	for _, field := range f.Fields() {
		all[field.Key()] = field.Text()
	}
	return all
}

func (d *draft) druidSettings(spec *ledger.Field) {
	store, e := spec.At("etcd"), d.etcd()
	e.Quota = d.size(store.At("quota"), "spec.etcd.quota", "8Gi", "1Mi", "1Pi")
	e.Defragmentation.Schedule, _ = d.schedule(store.At("defragmentationSchedule"), "spec.etcd.defragmentation.schedule")
	d.metrics(textSetting(store.At("metrics"), ""))
	d.compaction(textSetting(spec.Get("sharedConfig.autoCompactionMode"), "periodic"), textSetting(spec.Get("sharedConfig.autoCompactionRetention"), "30m"))
	// Earlier releases had 75000, and etcd 3.5 has more, all of which it keeps in memory.
	count := store.At("snapshotCount")
	d.settle(count, "spec.etcd.flags[snapshot-count]")
	d.etcdFlag("snapshot-count", setting{from: count, value: strconv.Itoa(int(count.Int(10000)))})
	if gateway := store.At("enableGRPCGateway"); gateway.Exists() {
		d.etcdFlag("enable-grpc-gateway", setting{from: gateway, value: strconv.FormatBool(gateway.Bool(false))})
	}
	if freelist := store.At("backendBboltFreelistType"); freelist.Exists() {
		d.etcdFlag("backend-bbolt-freelist-type", textSetting(freelist, ""))
	}
}

func (d *draft) druidTLS(store *ledger.Field, joinable bool) {
	read := func(f *ledger.Field) certificates {
		c := standardPair(secretName(f.At("serverTLSSecretRef")))
		c.ca = keyRef{secretName(f.At("tlsCASecretRef")), cmp.Or(f.Get("tlsCASecretRef.dataKey").Text(), caCert)}
		c.client = secretName(f.At("clientTLSSecretRef"))
		return c
	}
	clients := store.At("clientUrlTls")
	if clients.Exists() {
		store.At("tls").Omit("clientUrlTls has taken its place")
	} else {
		clients = store.At("tls")
	}
	if clients.Exists() {
		d.secureClients(v1alpha1.TLSMutual, read(clients))
		if clients.Map("spec.tls"); d.spec.TLS.CASecret != "" {
			clients.Omit("it names no certificate for the server")
		}
	} else {
		d.settle(nil, "spec.tls.client")
	}

	peers := store.At("peerUrlTls")
	if !peers.Exists() {
		return
	}
	peers.OmitEach("the new members get peer certificates of their own", "serverTLSSecretRef", "clientTLSSecretRef", "skipClientSANVerification")
	if !joinable {
		peers.At("tlsCASecretRef").Omit("a copy does not speak to the old peers")
		return
	}
	d.securePeers(read(peers))
	if peers.At("tlsCASecretRef").Map("spec.bootstrap.fromCluster.peerCASecret"); d.spec.Predecessor().PeerCASecret == "" {
		peers.At("tlsCASecretRef").Omit("it lacks the CA's key")
	}
}

func omitDruidsOwn(spec *ledger.Field) {
	for reason, paths := range map[string]string{
		"it is not stock etcd, and its tag is not etcd's version":   "etcd.image backup.image",
		"etcd-druid does not use it, so authentication stays off":   "etcd.authSecretRef",
		"it only says what the old objects are called, or selected": "selector volumeClaimTemplate memberNamePrefix",
		"Quorate's ports are fixed":                                 "etcd.serverPort etcd.wrapperPort backup.port",
		"Quorate decides how members find each other":               "etcd.additionalAdvertisePeerURLs etcd.bootstrapWithExistingCluster",
		"spec.service has no such setting":                          "etcd.clientService.trafficDistribution",
		"Quorate's pods never run as root":                          "runAsRoot",
		"it tunes etcd-druid's sidecar, which Quorate does not run": "etcd.etcdDefragTimeout etcd.heartbeatDuration backup.tls backup.enableProfiling " +
			"backup.etcdSnapshotTimeout backup.leaderElection backup.ownerCheck",
		"Quorate prunes after each snapshot":        "backup.garbageCollectionPeriod",
		"Quorate's archive needs no compaction job": "backup.snapshotCompaction backup.compactionResources backup.backupCompactionSchedule",
	} {
		spec.OmitEach(reason, strings.Fields(paths)...)
	}
}
