package zookeeper

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/child"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/datadir"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

const (
	// tailPeriod bounds the syncs that the agent adds to ZooKeeper's own.
	tailPeriod = 250 * time.Millisecond
	// restockPeriod is how soon a renewed certificate reaches ZooKeeper.
	restockPeriod = 2 * time.Second
)

// process is one run of ZooKeeper.
type process struct {
	changer
	driver *driver
	self   ensemble.ID
	// login is the agent's as ZooKeeper's super user. It is new for each run, and
	// is never written down. Other servers take this one's word for it.
	login string

	child   *child.Process
	words   *lastWords
	files   *datadir.Watch
	tail    *datadir.Tail
	contact *contact
	done    chan struct{}

	// answered is set once it has given a status, and inQuorum is the last one's.
	answered, inQuorum atomic.Bool
	doubted, planned   atomic.Bool
	// damage is set if the driver has ended it for something against its data.
	damage atomic.Pointer[string]
	// began is where the log ended at the start. The server has applied the log as
	// far as committed, and its own copy is safe as far as durable.
	began              txnlog.Zxid
	committed, durable atomic.Uint64
}

func (d *driver) run(j java, config string, self ensemble.ID, end txnlog.Zxid) (store.Process, error) {
	tail := d.dir.Tail(end)
	p := &process{
		driver: d, self: self, login: superUser + ":" + rand.Text(), began: end,
		words: newLastWords(), files: d.dir.Watch(tail), tail: tail, contact: newContact(), done: make(chan struct{}),
	}
	p.changer = p.change
	var err error
	p.child, err = child.Start(child.Spec{
		Program: j.program, Args: d.arguments(j, config, p.login), Env: environment(), Log: d.Log, Watch: p.words.hear,
	})
	if err != nil {
		return nil, err
	}
	go p.accompany()
	return p, nil
}

// accompany does the driver's part of a run. Nothing touches the disk after it.
func (p *process) accompany() {
	defer close(p.done)
	ctx, stop := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() { p.keepContact(ctx) })
	tasks.Go(func() { p.endIfMute(ctx) })
	tasks.Go(func() { every(ctx, tailPeriod, p.follow) })
	tasks.Go(func() { every(ctx, restockPeriod, func() { _ = p.driver.restock() }) })
	<-p.child.Done()
	stop()
	tasks.Wait()
	p.tail.Close()
	if damage := p.damage.Load(); damage != nil {
		_ = p.driver.dir.Condemn(*damage) // without it, the next run has to find out again
	}
}

// endIfMute does not wait for keepContact, whose first question may take seconds. By then the server
// may have followed again and logged its leader's transactions twice, in files that are out of order.
func (p *process) endIfMute(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.words.mute:
			if seen, _ := p.contact.latest(); seen.session == nil { // or the words may be a client's
				p.child.Kill()
			}
		}
	}
}

func (p *process) condemn(damage string) {
	p.damage.CompareAndSwap(nil, &damage)
	p.child.Kill()
}

func (p *process) follow() {
	committed := p.committed.Load()
	if committed <= p.durable.Load() {
		return
	}
	durable, err := p.tail.Advance(txnlog.Zxid(committed))
	if damage := datadir.Damage(err); damage != "" {
		p.condemn(damage)
	} else if err == nil && p.durable.Swap(uint64(durable)) < uint64(durable) {
		p.words.logged()
	}
}

func every(ctx context.Context, period time.Duration, do func()) {
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do()
		}
	}
}

func (p *process) Vanished() string      { return p.files.Vanished() }
func (p *process) Done() <-chan struct{} { return p.done }

// Stop kills. ZooKeeper does nothing on SIGTERM but keep its peers waiting.
func (p *process) Stop() { p.Kill() }

func (p *process) Kill() {
	p.child.Kill()
	<-p.done
}

func (p *process) Exit() store.Exit {
	if damage := p.damage.Load(); damage != nil {
		return store.Exit{Problem: member.Problem{Cause: member.Crashed, Detail: *damage}, Damage: *damage}
	}
	if p.planned.Load() {
		return store.Exit{Planned: true}
	}
	exit := p.words.explain(p.child.Exit())
	exit.Refused = exit.Refused && !p.answered.Load()
	return exit
}
