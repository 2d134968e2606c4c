package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/operator"
	"github.com/quorate-dev/quorate/internal/store/etcd/etcdkind"
	"github.com/quorate-dev/quorate/internal/workload"
)

const passesPerTick = 3

// operatorHost is what is true of the operator, in whichever process.
type operatorHost struct {
	// process is the one that runs at this moment. A rival takes turns with it, even in mid-pass.
	*process
	rival   *process
	stopped bool

	// haltAt begins a step after which it makes no more passes in that tick.
	haltAt string
	// dieIn counts down the moments before and after each change to its death.
	dieIn int
	// takesArchiver makes the archiver die with it.
	takesArchiver bool

	deaths       int
	incarnations int
	lastChange   time.Time
	onChange     func(change string)
	lastWrite    time.Time
}

type process struct {
	// loop is nil until it has started.
	loop *operator.Reconciler
	// cache and heard are what its watches have delivered.
	cache objects
	heard map[string]member.Report
	due   time.Time
	busy  bool
}

func (w *World) runOperator() {
	w.runProcess()
	w.runRival()
}

func (w *World) runRival() {
	if o := &w.operator; o.rival != nil && !o.rival.busy {
		o.process, o.rival = o.rival, o.process
		w.runProcess()
		o.process, o.rival = o.rival, o.process
	}
}

// runProcess makes the passes that are due, by the operator's own timers or
// because a watch has news. So a missing timer shows as a cluster that is stuck.
func (w *World) runProcess() {
	o := &w.operator
	o.busy = true
	defer func() { o.busy = false }()
	for range passesPerTick {
		if o.stopped {
			return
		}
		if o.loop == nil {
			w.startOperator()
		}
		if w.held["turn"] {
			o.loop.Rebuilds.Ask("another cluster", operator.Need{Copying: true}, w.now)
		}
		if !w.deliver() && w.now.Before(o.due) {
			return
		}
		awaited := o.haltAt
		result, err := w.pass()
		switch {
		case errors.Is(err, errDied):
			o.loop = nil
			if o.deaths++; o.takesArchiver {
				w.archiver = nil
			}
			w.log("%v", err)
			return
		case err != nil:
			o.due = w.now.Add(tickLength)
		case result.RequeueAfter == 0:
			o.due = w.now.AddDate(1, 0, 0)
		default:
			o.due = w.now.Add(result.RequeueAfter.Truncate(10 * time.Millisecond))
		}
		if o.haltAt != awaited {
			return
		}
	}
}

func (w *World) startOperator() {
	o, s := &w.operator, seams{w}
	o.cache, o.heard, o.due = objects{}, nil, w.now
	for kind := range w.api.objects {
		o.cache[kind] = w.api.snapshot(kind)
	}
	o.loop = &operator.Reconciler{
		Kind:     etcdkind.Kind{},
		Platform: workload.Platform{AgentImage: "agent"},
		Cache:    slimmed{o.cache}, Live: w.api.objects, Writer: s, Agents: s, Events: s, Witness: w.reached.hear, Rebuilds: &operator.Rebuilds{Limit: 1},
		Now: func() time.Time { return w.now },
		NewIncarnation: func() member.Incarnation {
			return member.Incarnation(fmt.Sprint("life", o.incarnations+1))
		},
	}
}

// deliver brings the watches up to date, or leaves some behind, and reports whether there was news.
func (w *World) deliver() (news bool) {
	o := &w.operator
	for _, kind := range slices.Sorted(maps.Keys(w.api.objects)) {
		if !maps.Equal(o.cache[kind], w.api.objects[kind]) && !w.sometimes(2) && !w.held[kind] {
			o.cache[kind] = w.api.snapshot(kind)
			news = news || kind != "Node" && kind != "PersistentVolume" && kind != "Event"
		}
	}
	if w.sometimes(2) {
		return news
	}
	heard := map[string]member.Report{}
	for name, a := range w.agents {
		if w.answers(a) {
			heard[name] = a.report
		}
	}
	if w.archiver != nil {
		heard[archiverName] = w.archiver.report()
	}
	for name, report := range heard {
		old, known := o.heard[name]
		news = news || !known || report.Differs(&old)
	}
	news, o.heard = news || len(heard) != len(o.heard), heard
	return news
}

func (w *World) pass() (result reconcile.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); !errors.Is(err, errDied) {
				panic(cause)
			}
		}
	}()
	ctx := log.IntoContext(context.Background(), logr.Discard())
	return w.operator.loop.Reconcile(ctx, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
}

// slimmed lists objects as the operator's own cache holds them.
type slimmed struct{ client.Reader }

func (s slimmed) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return errors.Join(s.Reader.List(ctx, into, options...), meta.EachListItem(into, func(item runtime.Object) error {
		operator.Slim(item.(client.Object))
		return nil
	}))
}
