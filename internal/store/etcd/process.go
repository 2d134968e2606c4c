package etcd

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/child"
	"github.com/quorate-dev/quorate/internal/store/etcd/datadir"
	"github.com/quorate-dev/quorate/internal/store/etcd/wal"
)

// stopTime lets requests that are under way finish. It is short because etcd spends
// about 7 s on any open watch, and a kill loses nothing that it has acknowledged.
const stopTime = 500 * time.Millisecond

// process is one run of etcd.
type process struct {
	changer
	driver *driver
	mode   store.Mode
	child  *child.Process
	words  *lastWords
	files  *datadir.Watch
	log    *wal.Follower
	peers  *peers

	// answered is set once etcd has given a status, and inQuorum is the last one's.
	answered, inQuorum atomic.Bool
	// heardOf is when a learner that does not serve first listed itself as started.
	heardOf atomic.Pointer[time.Time]
	// unserved is when a member was first seen to run without serving.
	unserved atomic.Pointer[time.Time]
	planned  atomic.Bool

	// served passes on, to chores that are idle, each status that etcd itself has given in a quorum.
	served chan member.Status
	// counted means that, under the alarm NOSPACE, etcd's figure for the data in use is true.
	counted atomic.Bool
	// password is nil unless it leads, and has been given one.
	password atomic.Pointer[member.Password]
}

func newProcess(d *driver, mode store.Mode, running *child.Process, words *lastWords) *process {
	p := &process{
		driver:  d,
		mode:    mode,
		child:   running,
		words:   words,
		files:   d.dir.Watch(running.PID()),
		log:     &wal.Follower{Dir: d.dir.Log()},
		changer: changer{&client{driver: d, dial: d.dial}},
		peers:   d.newPeers(),
		served:  make(chan member.Status),
	}
	ctx, stop := context.WithCancel(context.Background())
	go p.doChores(ctx)
	go func() {
		<-running.Done()
		stop()
		p.client.close()
		p.peers.close()
		p.files.Close()
	}()
	return p
}

// doChores does what takes too long for a poll, until ctx ends.
func (p *process) doChores(ctx context.Context) {
	var room roomMaker
	var password passwordKeeper
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-p.served:
			room.tend(ctx, p, s)
			password.tend(ctx, p, s)
		}
	}
}

func (p *process) Vanished() string      { return p.files.Vanished() }
func (p *process) Stop()                 { p.child.Stop(stopTime) }
func (p *process) Kill()                 { p.child.Kill() }
func (p *process) Done() <-chan struct{} { return p.child.Done() }

func (p *process) Exit() store.Exit {
	if p.planned.Load() {
		return store.Exit{Planned: true}
	}
	exit := p.words.explain(p.child.Exit())
	exit.Refused = exit.Refused && !p.answered.Load()
	return exit
}
