package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// oldStore is how a StatefulSet's container has set a store up.
type oldStore interface {
	// clientPort is zero if its settings do not say.
	clientPort() int32
	// convert is given the series that runs, if that is known.
	convert(runs member.Series)
}

func fromStatefulSet(d *draft) error {
	spec := d.root.At("spec")
	pod := spec.Get("template.spec")
	field, store := storeContainer(pod)
	switch {
	case d.source.GetLabels()[v1alpha1.LabelCluster] != "":
		return errors.New("it is a seat of Quorate's own")
	case field == nil:
		return errors.New("none of its containers is called after etcd or ZooKeeper, or has an image or a command that is")
	}
	c := newContainer(d, pod, field)
	var settings oldStore
	if store == etcd {
		settings = readEtcd(c)
	} else {
		settings = readZooKeeper(c)
	}
	if err := cmp.Or(d.ledger.Err(), d.begin(statefulSetOf(spec, store, settings.clientPort(), d.Options))); err != nil {
		return err
	}
	image := field.At("image")
	said := imageVersion(store, image.Text())
	runs, err := d.setVersion(said)
	if err != nil {
		return err
	}
	if image.Omit("Quorate runs the stock image"); said != "" && d.Version == "" {
		image.Map("spec.version")
	} else if runs == "" {
		d.warnOfGuessedVersion()
	}
	d.replicas(spec.At("replicas"), spec.At("replicas").Int(1))
	d.spec.Resources = d.resources(field.At("resources"), "spec.resources")
	d.holdObjects()
	settings.convert(runs)
	c.convertRest()
	d.statefulSetPod(spec.At("template"), field)
	d.statefulSetStorage(spec, c)
	d.statefulSetSteps(spec)
	if d.copies && store == etcd {
		d.prepareFreezing(pod)
	}
	d.warn("A StatefulSet says nothing of backups, so the new cluster has none. spec.backup adds them.")
	return nil
}

// storeContainer weighs the signs, since a sidecar may have the store's image too.
func storeContainer(pod *ledger.Field) (container *ledger.Field, store string) {
	best := 0
	for _, c := range pod.At("containers").Items() {
		repository, _ := splitImage(c.At("image").Text())
		image, name, program := path.Base(repository), c.At("name").Text(), ""
		if command := c.At("command").Items(); len(command) > 0 {
			program = path.Base(command[0].Text())
		}
		for _, s := range []string{etcd, zooKeeper} {
			score := 0
			switch {
			case name == s, program == s:
				score = 2
			case strings.HasSuffix(name, "-"+s):
				score = 1
			}
			if image == s || strings.HasSuffix(image, "-"+s) {
				score++
			}
			if score > best {
				best, container, store = score, c, s
			}
		}
	}
	return container, store
}

func statefulSetOf(spec *ledger.Field, store string, clientPort int32, o Options) oldSet {
	old := oldSet{
		store: store, serviceName: spec.At("serviceName").Text(), ports: map[string]int32{},
		podLabels: texts(spec.Get("template.metadata.labels")),
		selectors: []metav1.LabelSelector{ledger.Decode[metav1.LabelSelector](spec.At("selector"))},
	}
	for _, c := range spec.Get("template.spec.containers").Items() {
		for _, port := range c.At("ports").Items() {
			name := port.At("name").Text()
			old.ports[name] = cmp.Or(old.ports[name], port.At("containerPort").Int(0))
		}
	}
	old.clientPort = cmp.Or(clientPort, old.ports["client"])
	for _, k := range o.Kinds {
		if k.Store() == store {
			old.clientPort = cmp.Or(old.clientPort, k.Ports().Client)
		}
	}
	return old
}

func (d *draft) statefulSetPod(template, store *ledger.Field) {
	pod, spec := template.At("spec"), &d.pod.Spec
	d.podLabels(template.Get("metadata.labels"))
	d.podAnnotations(template.Get("metadata.annotations"))
	template.OmitEach("Kubernetes names a StatefulSet's pods", "metadata.name", "metadata.generateName", "metadata.namespace", "spec.hostname", "spec.subdomain")
	d.placement(pod)
	carry(pod.At("priorityClassName"), &spec.PriorityClassName)
	carry(pod.At("runtimeClassName"), &spec.RuntimeClassName)
	carry(pod.At("dnsConfig"), &spec.DNSConfig)
	carry(pod.At("hostAliases"), &spec.HostAliases)
	carryUnless("default-scheduler", pod.At("schedulerName"), &spec.SchedulerName)
	carryUnless("ClusterFirst", pod.At("dnsPolicy"), &spec.DNSPolicy)
	pod.OmitEach(ownAccount, "serviceAccountName", "serviceAccount", "automountServiceAccountToken")
	pod.OmitEach(ownsIt, "restartPolicy", "enableServiceLinks", "shareProcessNamespace")
	pod.At("terminationGracePeriodSeconds").Omit(ownStop)
	pod.At("hostNetwork").Omit("Quorate's pods need a network of their own")
	if pod.At("hostNetwork").Bool(false) {
		d.warn("The old pods are on their nodes' network, and the new are not. Clients that dial a node lose them.")
	}
	const restricted = "it suits the old image, and Quorate's pods have a restricted one of their own"
	pod.At("securityContext").Omit(restricted)
	store.At("securityContext").Omit(restricted)
	store.OmitEach(ownStop, "livenessProbe", "readinessProbe", "startupProbe", "lifecycle")
	store.OmitEach(ownsIt, "name", "ports", "imagePullPolicy", "workingDir", "terminationMessagePath", "terminationMessagePolicy")
	const oldFiles = "it serves the old container, whose files Quorate lays out differently"
	store.At("volumeMounts").Omit(oldFiles)
	pod.OmitEach(oldFiles, "volumes", "initContainers")
	for _, c := range pod.At("containers").Items() {
		if c != store {
			c.Omit("a sidecar is written for the old pod's ports and files")
			d.warn("The sidecar %s is left out. If the new members need it, add it to spec.podTemplate.", c.At("name").Text())
		}
	}
}

func (d *draft) statefulSetSteps(spec *ledger.Field) {
	spec.OmitEach("it only says what the old objects are called, or selected", "selector", "serviceName")
	spec.OmitEach("Quorate starts and restarts members by its own rules", "podManagementPolicy", "updateStrategy", "revisionHistoryLimit", "minReadySeconds", "ordinals")
	if spec.Get("ordinals.start").Int(0) != 0 {
		d.warn("Its ordinals do not start at 0, which the operator will refuse. Restore a backup of it instead.")
	}
	switch owner := controllerOf(d.source); {
	case isKind(owner, druidKind) && isName(owner.Name):
		d.warn("etcd-druid's resource says more than its StatefulSet, and was not seen. Import etcd/%s if you can.", owner.Name)
		d.suspendDruid(owner.Name)
	case owner != nil:
		d.stopController(fmt.Sprintf("the operator of the %s %s", owner.Kind, owner.Name))
		d.after(fmt.Sprintf("Delete the %s %s before its operator runs again, and see first that this deletes no volume or Service.", owner.Kind, owner.Name))
		if isKind(owner, pravegaKind) {
			d.warnOfACLs()
		}
	}
	keeps := spec.At("persistentVolumeClaimRetentionPolicy")
	if keeps.Omit("Quorate keeps volumes unless you set spec.deletionPolicy"); keeps.At("whenScaled").Text() == "Delete" || keeps.At("whenDeleted").Text() == "Delete" {
		d.before("Keep the old volumes, which would go with their pods or the StatefulSet.",
			d.patch(statefulSetKind, d.oldName(), `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain","whenDeleted":"Retain"}}}`))
	}
}
