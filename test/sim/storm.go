package sim

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/member"
)

// Storm founds a cluster of either store, strikes it with random faults and edits
// while the world is unruly, and then wants it to heal. Each storm draws on a few of
// the families of faults, so that those meet each other more often than in a mix of all.
func (w *World) Storm() error {
	if w.choice.IntN(8) == 0 {
		return w.stormATakeover()
	}
	var families []family
	for len(families) == 0 {
		families = slices.DeleteFunc(slices.Clone(allFamilies), func(family) bool { return w.choice.IntN(5) < 3 })
	}
	w.play(pick(w, models...).script, w.dice())
	spec := fmt.Sprintf("apply replicas=%s version=%s replaceAfter=1m", pick(w, "1", "2", "3", "3", "3", "3", "5"), pick(w, versions[:2]...))
	for _, f := range families {
		before, fields := f.prepare(w)
		w.play(before)
		spec += " " + fields
	}
	w.play(spec, "wait "+pick(w, "2s", "10s", "15s", "15s"))
	for range pick(w, 1, 2, 2, 3, 3, 3, 4, 4, 6, 12) {
		w.play(w.dice(), w.aim(pick(w, families...).fault(w)), "wait "+pick(w, "0s", "1s", "1s", "2s", "2s", "5s", "5s", "10s", "20s", "2m"))
		if w.choice.IntN(8) == 0 {
			w.play("calm")
		}
	}
	w.play("heal replicas=" + pick(w, "1", "3", "3", "3", "5"))
	return w.violated
}

func pick[T any](w *World, choices ...T) T { return choices[w.choice.IntN(len(choices))] }

func (w *World) dice() string { return fmt.Sprint("dice ", 1+w.choice.IntN(9999)) }

// play is Run for a storm, in which a fault that finds nothing to strike is as good as a pause.
func (w *World) play(scripts ...string) {
	for line := range strings.Lines(strings.Join(scripts, "\n")) {
		if line = strings.TrimSpace(line); line == "" || w.violated != nil {
			continue
		}
		w.script = append(w.script, line)
		if err := w.survive(line); err != nil && !errors.Is(err, errNoTarget) && !errors.Is(err, member.ErrNotNow) {
			w.violated = err
		}
		if _, recorded := find[*corev1.ConfigMap](w.api, name+"-state"); !recorded && len(all[*appsv1.StatefulSet](w.api)) == 0 && len(w.volumes) > 0 {
			w.forgotTemplates = true
		}
	}
}

// survive makes a failure of a panic, so that it too gets a seed and is shrunk.
func (w *World) survive(line string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the simulation is broken by a panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return w.Run(line)
}

// Replay runs the script of a storm in a new world.
func Replay(script []string) (*World, error) {
	w := New(1)
	w.play(script...)
	return w, w.violated
}

// Shrink returns a script that breaks the same promise as this world's storm, and from which no line can go.
func (w *World) Shrink() []string {
	promise, _, _ := strings.Cut(w.violated.Error(), " is broken")
	script := w.script
	try := func(shorter []string) bool {
		_, err := Replay(shorter)
		fails := err != nil && strings.HasPrefix(err.Error(), promise)
		if fails {
			script = shorter
		}
		return fails
	}
	try(slices.DeleteFunc(slices.Clone(script), func(line string) bool { return strings.HasPrefix(line, "dice") }))
	for size := len(script) / 2; size > 0; {
		before := len(script)
		for at := len(script) - size; at >= 0; at -= size {
			try(slices.Delete(slices.Clone(script), at, at+size))
		}
		if size > 1 || len(script) == before {
			size /= 2
		}
	}
	return script
}
