package migrate

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// The functions here bring values within what the CRD takes.

func (d *draft) replicas(f *ledger.Field, n int32) {
	switch d.settle(f, "spec.replicas"); {
	case n == 0:
		f.Omit("a cluster with no pods cannot be taken over")
		d.before("It has no pods. Scale it up through its own tool, and import it again for its size.")
		return
	case n > maxReplicas:
		d.warn("It has %d members, and spec.replicas can be at most %d.", n, maxReplicas)
	}
	d.spec.Replicas = new(min(n, maxReplicas))
}

// size reads a quantity, and brings it within bounds.
func (d *draft) size(f *ledger.Field, to, fallback, least, most string) *resource.Quantity {
	q := resource.MustParse(fallback)
	if d.settle(f, to); f.Exists() {
		q = ledger.Decode[resource.Quantity](f)
	}
	return d.bounded(q, to, least, most)
}

func (d *draft) bounded(q resource.Quantity, to, least, most string) *resource.Quantity {
	bound := resource.MustParse(least)
	if q.Cmp(bound) >= 0 {
		if bound = resource.MustParse(most); q.Cmp(bound) <= 0 {
			return &q
		}
	}
	d.warn("%s is %s, the nearest that it can be to the old value.", to, &bound)
	return &bound
}

func (d *draft) resources(f *ledger.Field, to string) corev1.ResourceRequirements {
	r := ledger.Decode[corev1.ResourceRequirements](f)
	f.Map(to)
	f.At("claims").Omit("it refers to a claim of the old pod")
	r.Claims = nil
	for name, least := range map[corev1.ResourceName]string{corev1.ResourceCPU: "0", corev1.ResourceMemory: "1Mi"} {
		for key, list := range map[string]corev1.ResourceList{"requests": r.Requests, "limits": r.Limits} {
			if q, set := list[name]; set && q.Cmp(resource.MustParse(least)) < 0 {
				delete(list, name)
				f.At(key).At(string(name)).Omit("it is less than " + least)
			}
		}
		if limit, limited := r.Limits[name]; limited && limit.Cmp(r.Requests[name]) < 0 {
			f.Reject("requests that do not exceed their limits")
		}
	}
	return r
}

// duration is fallback if the field is absent.
func duration(f *ledger.Field, fallback time.Duration) time.Duration {
	if !f.Exists() {
		return fallback
	}
	length, err := time.ParseDuration(f.Text())
	if err != nil || length < 0 {
		f.Reject("a duration such as 20s")
	}
	return length
}

// longest is the most that the CRD's durations can say.
const longest = 99999 * time.Hour

// spell rounds up to seconds, and leaves out the units that are zero.
func spell(length time.Duration) (text string) {
	seconds := (min(length, longest) + time.Second - 1) / time.Second
	for i, n := range []time.Duration{seconds / 3600, seconds / 60 % 60, seconds % 60} {
		if n > 0 {
			text += fmt.Sprintf("%d%c", n, "hms"[i])
		}
	}
	return text
}

// cronForm is the part of the CRD's rule in which that is stricter than the parser.
var cronForm = func() *regexp.Regexp {
	field := func(value string) string {
		one := `([*?]|` + value + `(-` + value + `)?)(/[1-9][0-9]?)?`
		return one + `(,` + one + `)*`
	}
	return regexp.MustCompile(`^(?:(?:CRON_)?TZ=[-+/\w]+ )?(@[a-z]+|@every [1-9][0-9]{0,4}[hms]([0-9]{1,5}[ms]){0,2}|(` +
		field(`([0-9]{1,2}|[A-Za-z]{3})`) + ` ){4}` + field(`([0-6]|[A-Za-z]{3})`) + `)$`)
}()

// schedule is empty, and its schedule nil, for a field that is absent or cannot be taken.
func (d *draft) schedule(f *ledger.Field, to string) (v1alpha1.Schedule, cron.Schedule) {
	const longestSchedule = 128
	text := strings.Join(strings.Fields(f.Text()), " ")
	if text == "" {
		return "", nil
	}
	if len(text) <= longestSchedule && cronForm.MatchString(text) {
		if parsed, err := cron.ParseStandard(text); err == nil {
			f.Map(to)
			return v1alpha1.Schedule(text), parsed
		}
	}
	f.Omit("Quorate takes five fields, with weekdays from 0 to 6, or such as @daily")
	d.warn("%s is no schedule that Quorate takes; write %s by hand.", f.Path(), to)
	return "", nil
}
