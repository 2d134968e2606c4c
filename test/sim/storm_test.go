package sim

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first storm's seed")
	storms    = flag.Uint64("storms", 20, "how many storms to run on each model")
)

// models are the store as it is for etcd, and as it is for ZooKeeper.
var models = []struct{ name, script string }{
	{"etcd", ""},
	{"zookeeper", "traits no-hand-over quiet-followers"},
}

func TestStorms(t *testing.T) {
	for _, model := range models {
		for seed := *firstSeed; seed < *firstSeed+*storms; seed++ {
			t.Run(fmt.Sprint(model.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				w := New(seed)
				if err := errors.Join(w.Run(model.script), w.Storm()); err != nil {
					t.Errorf("%v\nagain: go test ./test/sim -run Storms/%s -seed %d -storms 1\n%s", err, model.name, seed, strings.Join(w.History(), "\n"))
				}
			})
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	a, b := New(7), New(7)
	if fmt.Sprint(a.Storm()) != fmt.Sprint(b.Storm()) || !slices.Equal(a.History(), b.History()) {
		t.Error("two storms with one seed differ")
	}
}

func TestTheOperatorMayDieAtAnyChange(t *testing.T) {
	for name, script := range map[string][2]string{
		"create":                     {"", "apply replicas=3"},
		"grow":                       {"cluster replicas=1", "apply replicas=3"},
		"shrink":                     {"cluster replicas=3\nlead main-2", "apply replicas=1"},
		"shrink without a hand-over": {"traits no-hand-over quiet-followers\ncluster replicas=3\nlead main-2", "apply replicas=1"},
		"repair":                     {"cluster replicas=3", "delete-claim main-0\ndelete-pod main-0"},
		"damage":                     {"cluster replicas=3", "damage main-1"},
		"foreign":                    {"cluster replicas=3", "foreign main-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for moment := 1; ; moment++ {
				w := New(1)
				err := w.Run(script[0])
				if w.operator.dieIn = moment; err == nil {
					_ = w.Run(script[1] + "\nsettle")
				}
				if w.checkHealed(); w.violated != nil || !strings.HasPrefix(w.Status(), "Ready") {
					t.Fatalf("dying at moment %d: %v, %s\n%s", moment, w.violated, w.Status(), strings.Join(w.History(), "\n"))
				}
				if w.operator.deaths == 0 {
					if moment < 8 {
						t.Errorf("there were only %d moments to die at", moment-1)
					}
					return
				}
			}
		})
	}
}
