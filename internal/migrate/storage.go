package migrate

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

const alwaysVolumes = "each of Quorate's members has a volume"

// storage is given the name of the old StatefulSet's template for claims.
func (d *draft) storage(template string, size, class *ledger.Field, fallback string) {
	const to, least, most = "spec.storage.size", "64Mi", "1Pi"
	d.spec.Storage.Size = d.size(size, to, fallback, least, most)
	if name, grown := d.largestClaim(template); grown.Cmp(*d.spec.Storage.Size) > 0 {
		d.spec.Storage.Size = d.bounded(grown, to, least, most)
		d.warn("PersistentVolumeClaim %s has been grown beyond what the source says, and %s follows it.", name, to)
	}
	if name := class.Text(); class.Exists() {
		if name != "" && !isName(name) {
			class.Reject("the name of a storage class")
		}
		d.spec.Storage.StorageClassName = &name
		class.Map("spec.storage.storageClassName")
	}
}

// largestClaim is among those that are seen. A StatefulSet's template cannot be changed, so people grow the claims themselves.
func (d *draft) largestClaim(template string) (name string, size resource.Quantity) {
	for _, claim := range d.near.list(claimKind) {
		ordinal, ours := strings.CutPrefix(claim.GetName(), template+"-"+d.oldName()+"-")
		if _, err := strconv.ParseUint(ordinal, 10, 32); !ours || err != nil {
			continue
		}
		if l, err := ledger.Open(claim.Object); err == nil {
			if q := ledger.Decode[resource.Quantity](l.Root().Get("spec.resources.requests.storage")); q.Cmp(size) > 0 {
				name, size = claim.GetName(), q
			}
		}
	}
	return name, size
}

// claim takes the annotations and the spec of a template for one.
func (d *draft) claim(template string, annotations, spec *ledger.Field, fallback string) {
	class := spec.At("storageClassName")
	if older := annotations.At(corev1.BetaStorageClassAnnotation); older.Exists() {
		class.Omit(overridden)
		class = older
	}
	d.storage(template, spec.Get("resources.requests.storage"), class, fallback)
	spec.OmitEach("each member gets a new, empty volume of its own, of which only size and class can be chosen",
		"accessModes", "volumeMode", "selector", "volumeName", "dataSource", "dataSourceRef", "volumeAttributesClassName", "resources.limits")
}

func (d *draft) statefulSetStorage(spec *ledger.Field, c *container) {
	claims := spec.At("volumeClaimTemplates").Items()
	if len(claims) == 0 {
		if name := c.namedClaim(); name != "" {
			d.followClaim(name)
		} else {
			d.warnOfNoVolumes()
		}
		return
	}
	mounted := func(claim *ledger.Field) bool {
		return slices.ContainsFunc(c.field.At("volumeMounts").Items(), func(m *ledger.Field) bool { return m.At("name").Text() == claim.Get("metadata.name").Text() })
	}
	isLog := func(claim *ledger.Field) bool {
		name := claim.Get("metadata.name").Text()
		return strings.Contains(name, "log") || strings.Contains(name, "wal")
	}
	data := max(0, slices.IndexFunc(claims, func(claim *ledger.Field) bool { return mounted(claim) && !isLog(claim) }))
	for i, claim := range claims {
		if i != data {
			claim.Omit("a member has one volume, for its data and its log")
			d.warn("The old pods have several volumes, and spec.storage.size is that of %s alone. Allow for the log too.", claims[data].Get("metadata.name").Text())
			continue
		}
		claim.OmitEach("Quorate names and labels its claims", "metadata", "apiVersion", "kind", "status")
		d.claim(claim.Get("metadata.name").Text(), claim.Get("metadata.annotations"), claim.At("spec"), "8Gi")
	}
}

// namedClaim is one that the container mounts, and that comes from no template.
func (c *container) namedClaim() string {
	for _, m := range c.field.At("volumeMounts").Items() {
		if name := c.volume(m.At("name").Text()).Get("persistentVolumeClaim.claimName").Text(); isName(name) {
			return name
		}
	}
	return ""
}

func (d *draft) followClaim(name string) {
	if claim := d.near.get(claimKind, name); claim != nil {
		if l, err := ledger.Open(claim.Object); err == nil {
			if d.claim(name, l.Root().Get("metadata.annotations"), l.Root().At("spec"), "8Gi"); l.Err() == nil {
				return
			}
		}
	}
	d.spec.Storage = v1alpha1.Storage{}
	d.warn("PersistentVolumeClaim %s was not seen, or could not be read. Put its size and class in spec.storage.", name)
}

func (d *draft) warnOfNoVolumes() {
	size := d.spec.VolumeSize()
	d.warn("The old pods have no volumes of their own. Each new member gets one of %s in the default class; spec.storage changes that.", &size)
	d.warn("A restart loses a pod's data. Take a backup before any step that restarts the old pods, and let each catch up before the next goes.")
}
