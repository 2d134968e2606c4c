package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// The functions here take what a user has added to a tool's pod.

const asRoot = "it asks for root, and Quorate's pods refuse that"

func (d *draft) volumes(f *ledger.Field) {
	for _, item := range f.Items() {
		v := ledger.Decode[corev1.Volume](item)
		options := map[string]string{}
		if v.CSI != nil {
			maps.Copy(options, v.CSI.VolumeAttributes)
		}
		if v.FlexVolume != nil {
			maps.Copy(options, v.FlexVolume.Options)
		}
		if v.GitRepo != nil {
			options["repository"] = v.GitRepo.Repository
		}
		delete(options, "secretProviderClass") // it is a name
		why := d.refuseInPod(corev1.PodSpec{Volumes: []corev1.Volume{v}})
		for name, value := range options {
			if looksSecret(name, value) {
				why = d.withhold(item)
			}
		}
		if why != "" {
			item.Omit(why)
			continue
		}
		d.pod.Spec.Volumes = append(d.pod.Spec.Volumes, v)
		item.Map(inPod + "volumes")
	}
}

func (d *draft) refuseMounts(mounts ...corev1.VolumeMount) string {
	for _, m := range mounts {
		if !d.hasVolume(m.Name) {
			return fmt.Sprintf("it mounts the volume %s, which stays with the old pods", m.Name)
		}
	}
	return ""
}

// storeMounts comes after volumes, and so does sidecars.
func (d *draft) storeMounts(f *ledger.Field) {
	for _, item := range f.Items() {
		m := ledger.Decode[corev1.VolumeMount](item)
		trial := corev1.PodSpec{Containers: []corev1.Container{{Name: d.store.Name, VolumeMounts: []corev1.VolumeMount{m}}}}
		if why := cmp.Or(d.refuseMounts(m), d.refuseInPod(trial)); why != "" {
			item.Omit(why)
			continue
		}
		d.store.VolumeMounts = append(d.store.VolumeMounts, m)
		item.Map(inPod + "containers[" + d.store.Name + "].volumeMounts")
	}
}

func (d *draft) storeEnv(item *ledger.Field, container string) {
	v := ledger.Decode[corev1.EnvVar](item)
	if why := d.refuseInPod(corev1.PodSpec{Containers: []corev1.Container{{Name: d.store.Name, Env: []corev1.EnvVar{{Name: v.Name}}}}}); why != "" {
		item.Omit(why)
		return
	}
	if from := v.ValueFrom; from != nil && from.ResourceFieldRef != nil && from.ResourceFieldRef.ContainerName == container {
		from.ResourceFieldRef.ContainerName = d.store.Name
	}
	d.store.Env = append(d.store.Env, d.withoutSecret(item, v, "containers", container))
	item.Map(inPod + "containers[" + d.store.Name + "].env")
}

// withoutSecret has a variable come from a Secret if its value may be one.
func (d *draft) withoutSecret(item *ledger.Field, v corev1.EnvVar, list, container string) corev1.EnvVar {
	if !looksSecret(v.Name, v.Value) {
		return v
	}
	const key = "value"
	d.literals++
	name := d.newSecret(fmt.Sprint("env-", d.literals))
	d.secretFromLiteral(name, key, list, container, v)
	item.At("value").Omit(mayBeSecret)
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: string(name)}, Key: key}
	return corev1.EnvVar{Name: v.Name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: ref}}
}

// sidecars takes the field containers or initContainers.
func (d *draft) sidecars(f *ledger.Field, into *[]corev1.Container) {
	for _, item := range f.Items() {
		c := ledger.Decode[corev1.Container](item)
		why := cmp.Or(d.refuseMounts(c.VolumeMounts...), d.refuseInPod(corev1.PodSpec{InitContainers: []corev1.Container{c}}))
		if s := c.SecurityContext; s != nil && s.RunAsUser != nil && *s.RunAsUser == 0 {
			why = asRoot
		}
		if why != "" {
			d.warn("The container %s is left out: %s.", c.Name, why)
		} else if commandsHoldSecret(c) {
			why = d.withhold(item)
		}
		if why != "" {
			item.Omit(why)
			continue
		}
		for i, variable := range item.At("env").Items() {
			c.Env[i] = d.withoutSecret(variable, c.Env[i], f.Key(), c.Name)
		}
		*into = append(*into, c)
		item.Map(inPod + f.Key())
	}
}

func commandsHoldSecret(c corev1.Container) bool {
	words := slices.Concat(c.Command, c.Args)
	add := func(exec *corev1.ExecAction, get *corev1.HTTPGetAction) {
		if exec != nil {
			words = append(words, exec.Command...)
		}
		if get != nil {
			words = append(words, get.Path)
			for _, header := range get.HTTPHeaders {
				words = append(words, header.Name, header.Value)
			}
		}
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil {
			add(probe.Exec, probe.HTTPGet)
		}
	}
	hooks := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
		if hook != nil {
			add(hook.Exec, hook.HTTPGet)
		}
	}
	line := strings.Join(words, " ")
	return tellingName.MatchString(line) || tellingValue.MatchString(line)
}
