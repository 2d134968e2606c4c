package migrate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

const aboutCopies = "The status will first state the downtime, and nothing happens until you set spec.bootstrap.fromCluster.allowDowntime."

func (d *draft) foreseeCopy(because string) {
	d.copies = true
	d.warn("%s, so it cannot be joined and is moved by copy. %s", because, aboutCopies)
}

// prepareFreezing is for an etcd, which fails its health checks while it is copied. The operator refuses that where it would do harm.
func (d *draft) prepareFreezing(pod *ledger.Field) {
	fails := func(kind string) bool {
		return slices.ContainsFunc(pod.At("containers").Items(), func(c *ledger.Field) bool {
			return c.At(kind).Exists() && !c.At(kind).At("tcpSocket").Exists()
		})
	}
	if fails("livenessProbe") {
		d.before("Take the liveness probes off the old pods, which restarts them. A copy fails those probes, so the operator refuses it until then.")
	}
	for _, s := range d.old.services {
		if s.Name == d.old.serviceName && s.Spec.ClusterIP == corev1.ClusterIPNone && !s.Spec.PublishNotReadyAddresses && fails("readinessProbe") {
			d.before("Let the old pods keep their names while they are not ready, as during a copy.",
				d.patch(serviceKind, s.Name, `{"spec":{"publishNotReadyAddresses":true}}`))
		}
	}
}
