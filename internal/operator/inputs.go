package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/quorate-dev/quorate/internal/member"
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
		if len(missing) == 0 && p.admitted(ctx, wanted) {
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

// admitted asks Kubernetes, and its admission policies, about a template that is new.
func (p *pass) admitted(ctx context.Context, t workload.Template) bool {
	if old := p.record.Template; old != nil && old.Revision("") == t.Revision("") {
		return true
	}
	if !p.live && !p.cluster.ClusterSpec().Paused {
		p.attempts++ // so that the live pass asks, once
		return true
	}
	b := p.build
	b.Incarnation = cmp.Or(b.Incarnation, "unnamed")
	set, err := b.StatefulSet(0, t, 1)
	if err == nil {
		err = p.Writer.Try(ctx, set)
	}
	switch {
	case err == nil, apierrors.IsAlreadyExists(err), strings.Contains(err.Error(), "exceeded quota"):
		return true // those are checked after the template
	case set == nil, apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		p.obstacles = append(p.obstacles, plan.Why{Reason: BadPodTemplate, Detail: "Kubernetes refuses the pods that the spec describes: " + err.Error()})
	default:
		p.setback(fmt.Errorf("try the new template: %w", err))
	}
	return false
}

// clientTLS is the mode of the template in use, which clients must follow.
func (p *pass) clientTLS() member.ClientTLS {
	if t := cmp.Or(p.template, p.record.Template); t != nil {
		return t.ClientTLS
	}
	return member.ClientTLS(p.cluster.ClusterSpec().ClientTLS())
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
