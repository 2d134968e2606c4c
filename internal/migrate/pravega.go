package migrate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// pravegaKeys has zoo.cfg's key for each field of spec.config that is a number.
var pravegaKeys = map[string]string{
	"tickTime": "tickTime", "initLimit": "initLimit", "syncLimit": "syncLimit", "globalOutstandingLimit": "globalOutstandingLimit",
	"preAllocSize": "preAllocSize", "snapCount": "snapCount", "commitLogCount": "commitLogCount", "snapSizeLimitInKb": "snapSizeLimitInKb",
	"maxCnxns": "maxCnxns", "maxClientCnxns": "maxClientCnxns", "minSessionTimeout": "minSessionTimeout", "maxSessionTimeout": "maxSessionTimeout",
	"autoPurgeSnapRetainCount": "autopurge.snapRetainCount", "autoPurgePurgeInterval": "autopurge.purgeInterval",
}

// pravegaDefaults are those that clients and the old peers would notice the lack of.
var pravegaDefaults = map[string]string{"tickTime": "2000", "initLimit": "10", "syncLimit": "2", fourLetterWords: "conf,cons,crst,envi,stat"}

// pravegaOf35 are the tags of its image that hold ZooKeeper 3.5.
var pravegaOf35 = regexp.MustCompile(`^0\.(1\.\d+|2\.[0-7])(-.*)?$`)

func fromPravega(d *draft) error {
	spec := d.root.At("spec")
	pod := spec.At("pod")
	if err := d.begin(pravegaSet(d.oldName(), spec)); err != nil {
		return err
	}
	said := ""
	if pravegaOf35.MatchString(spec.Get("image.tag").Text()) && strings.HasSuffix(cmp.Or(spec.Get("image.repository").Text(), "pravega/zookeeper"), "pravega/zookeeper") {
		said = "3.5"
	}
	if runs, err := d.setVersion(said); err != nil {
		return err
	} else if runs == "" {
		d.warn("Its image's tag is not ZooKeeper's version. spec.version is %s, which takes over from 3.6 or later, and upgrades on the way.", d.spec.Version)
	}
	d.settle(nil, "spec.tls.client")
	d.replicas(spec.At("replicas"), cmp.Or(spec.At("replicas").Int(0), 3))
	d.spec.Resources = d.resources(pod.At("resources"), "spec.resources")
	d.serviceMetadata(spec.At("clientService"))
	d.pravegaConfig(spec.At("config"))
	d.pravegaPod(spec)

	d.holdResource()
	d.pravegaStorage(spec)
	d.stopController("pravega's operator")
	d.after("Delete the old resource before that operator runs again, or it puts the old pods and the Service back. The old volumes stay until you delete them.",
		d.patch(pravegaKind, d.oldName(), noFinalizers), d.kubectl("delete", qualified(pravegaKind), d.oldName()))
	d.warnOfACLs()

	spec.At("image").Omit("it is not stock ZooKeeper, and its tag is not ZooKeeper's version")
	spec.OmitEach(ownStop, "probes", "pod.terminationGracePeriodSeconds")
	spec.OmitEach("Quorate keeps the quorum through restarts and drains by itself", "maxUnavailableReplicas", "triggerRollingRestart")
	spec.OmitEach("each member has a Service of its own, and there is no headless one", "headlessService", "domainName")
	spec.At("adminServerService").Omit("the admin server shows secrets to anyone, and stays off")
	spec.At("kubernetesClusterDomain").Omit("it is a value of Quorate's chart")
	pod.At("serviceAccountName").Omit(ownAccount)
	return nil
}

func pravegaSet(name string, spec *ledger.Field) oldSet {
	selector := map[string]string{"app": name}
	old := oldSet{
		store: zooKeeper, serviceName: name + "-headless", clientPort: 2181,
		selectors: []metav1.LabelSelector{{MatchLabels: selector}}, podLabels: map[string]string{"release": name},
	}
	for _, port := range spec.At("ports").Items() {
		if port.Omit("Quorate's ports are fixed"); port.At("name").Text() == "client" {
			old.clientPort = port.At("containerPort").Int(old.clientPort)
			port.At("containerPort").Map("spec.bootstrap.fromCluster.clientPort")
		}
	}
	for _, labels := range []map[string]string{texts(spec.At("labels")), texts(spec.Get("pod.labels")), selector, {"kind": "ZookeeperMember"}} {
		maps.Copy(old.podLabels, labels)
	}
	old.ports = map[string]int32{"client": old.clientPort}
	old.services = []corev1.Service{toolService(name+"-client", selector, old.clientPort)}
	return old
}

func (d *draft) pravegaConfig(config *ledger.Field) {
	for _, field := range slices.Sorted(maps.Keys(pravegaKeys)) {
		f := config.At(field)
		if n := f.Int(0); n != 0 {
			d.zooKeeperKey(pravegaKeys[field], setting{from: f, value: strconv.Itoa(int(n))})
		} else {
			f.Omit("0 stands for the default")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(pravegaDefaults)) {
		if _, set := d.zooKeeper().Config[key]; !set {
			d.zooKeeperKey(key, setting{value: pravegaDefaults[key]})
		}
	}
	config.At("quorumListenOnAllIPs").Omit("Quorate decides where a member listens")
	written := slices.Collect(maps.Values(pravegaKeys))
	for _, f := range config.At("additionalConfig").Fields() {
		if slices.Contains(written, f.Key()) || f.Key() == fourLetterWords {
			f.Omit("pravega's operator writes this key later in zoo.cfg, so it has had no effect")
		} else {
			d.zooKeeperKey(f.Key(), textSetting(f, ""))
		}
	}
}

func (d *draft) pravegaPod(spec *ledger.Field) {
	pod := spec.At("pod")
	d.podLabels(spec.At("labels"), pod.At("labels"))
	d.placement(pod)
	if security := pod.At("securityContext"); security.At("runAsUser").Int(1) == 0 {
		security.Omit(asRoot)
	} else {
		carry(security, &d.pod.Spec.SecurityContext)
	}
	forJava := settings{}
	for _, item := range pod.At("env").Items() {
		if name := item.At("name").Text(); slices.Contains(slices.Concat(heapVariables, javaVariables), name) && !item.At("valueFrom").Exists() {
			forJava.set(name, setting{from: item, value: item.At("value").Text()})
		} else {
			d.storeEnv(item, zooKeeper)
		}
	}
	d.java(forJava)
	d.volumes(spec.At("volumes"))
	d.storeMounts(spec.At("volumeMounts"))
	d.sidecars(spec.At("containers"), &d.pod.Spec.Containers)
	d.sidecars(spec.At("initContainers"), &d.pod.Spec.InitContainers)
	d.podAnnotations(pod.At("annotations"))
}

func (d *draft) pravegaStorage(spec *ledger.Field) {
	kind, persistence := spec.At("storageType"), spec.At("persistence")
	if strings.EqualFold(kind.Text(), "ephemeral") {
		spec.OmitEach(alwaysVolumes, "storageType", "ephemeral", "persistence")
		d.warnOfNoVolumes()
		return
	}
	kind.Map("spec.storage")
	spec.At("ephemeral").Omit("pravega's operator ignores it unless storageType is ephemeral")
	d.claim("data", persistence.At("annotations"), persistence.At("spec"), "20Gi")
	persistence.At("annotations").Omit("Quorate's claims take none")
	policy := persistence.At("reclaimPolicy")
	if policy.Omit("Quorate keeps volumes unless you set spec.deletionPolicy"); policy.Text() == "Delete" {
		d.before("Keep the old volumes: with reclaimPolicy Delete, pravega's operator deletes them with their pods or its resource.",
			d.patch(pravegaKind, d.oldName(), `{"spec":{"persistence":{"reclaimPolicy":"Retain"}}}`))
	}
}
