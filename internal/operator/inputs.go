package operator

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// inputs are the parts of a spec that only the operator can check.
type inputs struct {
	// template is the spec's, or the record's if the spec's cannot be used, so
	// that a bad edit blocks no repair. It is nil if neither can.
	template *workload.Template
	// named are those of the user's Secrets that either template names and that exist.
	named shelf[*corev1.Secret]
}

func (p *pass) readInputs(ctx context.Context) error {
	p.named = shelf[*corev1.Secret]{}
	p.checkStorageClass(ctx)

	wanted, err := workload.TemplateOf(p.Kind, p.cluster)
	if err != nil {
		p.obstacles = append(p.obstacles, plan.Why{Reason: BadPodTemplate, Detail: err.Error()})
	} else {
		missing, err := p.findSecrets(ctx, wanted)
		if err != nil {
			return err
		}
		for _, name := range missing {
			p.obstacles = append(p.obstacles, plan.Why{Reason: SecretMissing, Detail: fmt.Sprintf(
				"Secret %s, which spec.podTemplate names, does not exist; create it", name)})
		}
		if len(missing) == 0 {
			p.template = &wanted
			return nil
		}
	}
	if p.record.Template == nil {
		return nil
	}
	missing, err := p.findSecrets(ctx, *p.record.Template)
	if err == nil && len(missing) == 0 {
		p.template = p.record.Template
	}
	return err
}

// findSecrets asks the API server, since the cache holds none of the user's Secrets.
func (p *pass) findSecrets(ctx context.Context, t workload.Template) (missing []string, err error) {
	for _, name := range t.Secrets() {
		secret, found, err := lookUp[*corev1.Secret](ctx, p, p.cluster.GetNamespace(), name)
		switch {
		case err != nil:
			return nil, err
		case found:
			p.named[name] = secret
		default:
			missing = append(missing, name)
		}
	}
	return missing, nil
}

// revision is what pods should run. Without a template it is one that no
// StatefulSet has, so that no pod is restarted.
func (p *pass) revision() string {
	if p.template == nil {
		return "unusable"
	}
	return p.template.Revision(p.record.Incarnation)
}

// checkStorageClass only reports. Claims are still made, because volumes that
// are provisioned by hand may have a class for which there is no object.
func (p *pass) checkStorageClass(ctx context.Context) {
	class := p.cluster.ClusterSpec().Storage.StorageClassName
	if class == nil || *class == "" || slices.ContainsFunc(p.objects.claims.sorted(), func(c *corev1.PersistentVolumeClaim) bool {
		return c.Spec.VolumeName != "" && c.Spec.StorageClassName != nil && *c.Spec.StorageClassName == *class
	}) {
		return
	}
	// Where classes may not be read, the claim's own events tell.
	if _, found, err := lookUp[*storagev1.StorageClass](ctx, p, "", *class); !found && err == nil {
		p.obstacles = append(p.obstacles, plan.Why{Reason: StorageClassMissing, Detail: fmt.Sprintf(
			"storage class %s does not exist; create it, or change spec.storage.storageClassName", *class)})
	}
}

// storageWanted spells spec.storage, for storageAnnotation.
func (p *pass) storageWanted() string {
	spec := p.cluster.ClusterSpec()
	size := spec.VolumeSize()
	if class := spec.Storage.StorageClassName; class != nil {
		return fmt.Sprintf("%d bytes of class %q", size.Value(), *class)
	}
	return fmt.Sprintf("%d bytes of the default class", size.Value())
}
