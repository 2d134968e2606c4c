// Package sim runs the operator's real loop, and the agent's real decisions
// about disks and commands, against a model of Kubernetes and of a replicated
// store, on a virtual clock. The promises are checked at every step.
//
// A run is a pure function of its seed and its script. The model only adds to
// the tests on real parts: it finds orders of events, not facts about them.
package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// GCPercent suits a program that runs worlds: each is small, and makes much garbage.
const GCPercent = 800

const (
	namespace = "sim"
	name      = "main"

	tickLength = 500 * time.Millisecond
	// quiet outlasts the planner's short waits, such as that for a deleted claim's pod.
	quiet       = 40 * time.Second
	settleLimit = 20 * time.Minute
	// patience outlasts the planner's with a member that is unready for no known cause.
	patience = 11 * time.Minute
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// World is one Kubernetes with one cluster in it.
type World struct {
	// choice picks a storm's script, and random what happens while the world is unruly.
	choice, random *rand.Rand
	now            time.Time
	serial         int
	// unruly makes caches lag, replies get lost and the operator die.
	unruly bool

	api      *api
	selected map[selection]bool
	nodes    map[string]*node
	// nodeDeleted is when one last was. Its pods are collected a while later.
	nodeDeleted time.Time
	volumes     map[string]*volume
	// agents are by the name of their pod.
	agents   map[string]*agent
	store    consensus
	space    space
	old      oldCluster
	trust    trustWatch
	operator operatorHost
	// archiver is nil while none runs.
	archiver   *archiver
	bucket     bucket
	succession succession
	// applied is what the user last asked for, and outlives the resource.
	applied *v1alpha1.EtcdCluster
	// former is the spec before the last edit.
	former *v1alpha1.EtcdClusterSpec
	// copies are volumes as they once were, by seat.
	copies map[string]contents
	// held are the seats whose pods are slow to start, and may name "rehearsal",
	// "scheduler", "archiver", its "job", an agent's "staging", the "clients", the
	// "provisioner", and the "turn" at rebuilding.
	held map[string]bool
	// unclaimed are the deleted claims whose volumes are retained, by seat.
	unclaimed map[string]*corev1.PersistentVolumeClaim
	requests  int
	shownPlan string
	// forgotTemplates means that a storm has left neither a record nor a workload.
	forgotTemplates bool
	// noRightWitness means that a person was asked which member is wrong when all but the copies were.
	noRightWitness bool

	// script is what a storm has done so far.
	script   []string
	reached  Coverage
	steps    []string
	history  []string
	violated error
}

// New returns a world with three nodes and no cluster.
func New(seed uint64) *World {
	w := &World{
		choice:   rand.New(rand.NewPCG(seed, 0)),
		operator: operatorHost{process: &process{}},
		reached:  Coverage{},
		selected: map[selection]bool{},
		now:      epoch,
		nodes:    map[string]*node{},
		volumes:  map[string]*volume{},
		agents:   map[string]*agent{},
		held:     map[string]bool{},
		copies:   map[string]contents{},
		store:    consensus{lineages: map[member.ID]int{}},
		bucket:   bucket{prefixes: map[string]*prefix{}},

		unclaimed: map[string]*corev1.PersistentVolumeClaim{},
		succession: succession{
			installed: map[member.Incarnation][]entry{}, plans: map[string]v1alpha1.RecoveryStatus{}, archived: map[string]member.Point{},
		},
	}
	w.api = newAPI(w)
	w.createClasses()
	for _, name := range []string{"n1", "n2", "n3"} {
		w.addNode(name)
	}
	return w
}

// Steps returns the steps that the operator has announced since the last call.
func (w *World) Steps() []string {
	steps := w.steps
	w.steps = nil
	return steps
}

// History is everything that has happened, with the time of each.
func (w *World) History() []string { return w.history }

func (w *World) log(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf("%7s  %s", w.now.Sub(epoch), fmt.Sprintf(format, args...)))
}

func (w *World) next() int {
	w.serial++
	return w.serial
}

// sometimes is true once in n times while the world is unruly.
func (w *World) sometimes(n int) bool { return w.unruly && w.random.IntN(n) == 0 }

// tick lets half a second pass.
func (w *World) tick() {
	w.now = w.now.Add(tickLength)
	w.runControllers()
	w.runKubelets()
	for _, a := range sorted(w.agents) {
		a.supervise()
	}
	w.replicate()
	w.settleSeries()
	w.serveClient()
	for _, a := range sorted(w.agents) {
		a.poll()
	}
	if w.archiver != nil {
		w.archiver.work()
	}
	w.checkService()
	w.checkTrust()
	w.runOperator()
}

func (w *World) wait(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end) && w.violated == nil; {
		w.tick()
	}
}

// settle lets time pass until the operator has changed nothing for a while.
func (w *World) settle() {
	began := w.now
	w.wait(quiet)
	for w.now.Sub(w.operator.lastChange) < quiet && w.violated == nil {
		if w.now.Sub(began) > settleLimit {
			w.violate(8, "the operator is still making changes after %s", settleLimit)
		}
		w.tick()
	}
}

func sorted[T any](all map[string]T) []T {
	keys, values := make([]string, 0, 16), make([]T, 0, len(all))
	for key := range all {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		values = append(values, all[key])
	}
	return values
}
