package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/wal"
)

const (
	// turnTime is how long a newcomer waits for one that should start before it.
	turnTime = 750 * time.Millisecond
	// listTime is how long the peers get to show a learner that was just added.
	listTime = 500 * time.Millisecond
	// pause separates two tries at something that should take moments.
	pause = 10 * time.Millisecond
)

// prepare readies the data directory and returns the flags for bootstrapping.
func (d *driver) prepare(ctx context.Context, start store.Start) ([]string, error) {
	if start.Mode == store.Resume {
		return d.resume()
	}
	if err := checkHosts(start.Members); err != nil {
		return nil, err
	}
	if err := d.dir.Clear(ctx); err != nil {
		return nil, err
	}
	peers := d.newPeers()
	defer peers.close()
	switch start.Mode {
	case store.Found:
		return d.found(ctx, peers, start.Members)
	case store.Join:
		return d.join(ctx, peers, start)
	}
	return nil, fmt.Errorf("%d is not a way to start", start.Mode)
}

func checkHosts(members member.List) error {
	for _, m := range members {
		if err := store.CheckHost(m.Host); err != nil {
			return err
		}
	}
	return nil
}

// resume gives flags that etcd ignores if it has a log. Should the log go at the
// last instant, they send it to join a cluster with nobody to ask, and it gives up.
func (d *driver) resume() ([]string, error) {
	segments, err := wal.Segments(d.dir.Log())
	if err != nil {
		return nil, err
	}
	if len(segments) == 0 {
		return nil, fmt.Errorf("%s holds no data to resume from", d.dir)
	}
	return d.bootstrapFlags("existing", member.List{{Host: d.Host}}), nil
}

func (d *driver) found(ctx context.Context, peers *peers, founders member.List) ([]string, error) {
	if _, ok := founders.ByHost(d.Host); !ok {
		return nil, fmt.Errorf("%s is not among the founders", d.Host)
	}
	// A founder is content with one answer, and all of them ask the same one first.
	if first := inAskingOrder(founders)[0]; first.Host != d.Host {
		awaitTurn(ctx, peers, first)
	}
	return d.bootstrapFlags("new", founders), nil
}

func (d *driver) join(ctx context.Context, peers *peers, start store.Start) ([]string, error) {
	// A learner asks every member for its version, so learners go one by one.
	for _, m := range inAskingOrder(start.Members) {
		if m.Learner && !m.Started && peerURL(m.Host) < peerURL(d.Host) {
			awaitTurn(ctx, peers, m)
		}
	}
	for deadline := time.Now().Add(listTime); ; {
		live, err := d.liveList(ctx, peers, start)
		if err == nil {
			return d.bootstrapFlags("existing", live), nil
		}
		if time.Now().After(deadline) || !sleep(ctx, pause) {
			return nil, err
		}
	}
}

// awaitTurn gives m a moment to start first. A new etcd binds its peer port, then
// questions its peers, and only then answers. Two that start together thus wait
// for each other until they time out: founders for 1 s a peer, learners for 7 s.
func awaitTurn(ctx context.Context, peers *peers, m member.Member) {
	ctx, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	for {
		if _, err := peers.roster(ctx, m.Host, urlsOf(m)[0]); err == nil || !sleep(ctx, pause) {
			return
		}
	}
}

// liveList returns a voter's member list, in which start.Self is our learner.
//
// etcd will take whatever identity the first peer to answer it has for our
// address. If that peer lags, it is the identity of a former voter, which an empty
// disk must never have. So the peers are heard in etcd's order, and all that
// answer before a voter does have to agree.
func (d *driver) liveList(ctx context.Context, peers *peers, start store.Start) (member.List, error) {
	type answer struct {
		from member.Member
		list member.List
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var answers []chan answer
	for _, m := range inAskingOrder(start.Members) {
		if m.Host != d.Host {
			reply := make(chan answer, 1)
			answers = append(answers, reply)
			go func() {
				r, err := peers.roster(ctx, m.Host, urlsOf(m)[0])
				reply <- answer{m, r.members, err}
			}()
		}
	}
	failure := errors.New("none was named")
	for _, reply := range answers {
		a := <-reply
		self, listed := a.list.ByHost(d.Host)
		switch {
		case a.err != nil:
			failure = a.err
		case !listed || self.ID != start.Self:
			return nil, member.NotNow("%s does not list member %s at %s", a.from.Host, start.Self, d.Host)
		case a.from.Learner:
			// Until it has caught up, a learner takes everyone for a voter.
		case !self.Learner:
			return nil, fmt.Errorf("member %s is a voter, and cannot start on an empty disk", start.Self)
		default:
			return a.list, nil
		}
	}
	return nil, member.NotNow("no voter gives the member list: %v", failure)
}

// inAskingOrder sorts members as etcd does before it questions them.
func inAskingOrder(members member.List) member.List {
	return slices.SortedFunc(slices.Values(members), func(a, b member.Member) int {
		return strings.Compare(urlsOf(a)[0], urlsOf(b)[0])
	})
}

func (d *driver) bootstrapFlags(state string, members member.List) []string {
	self, _ := members.ByHost(d.Host)
	return []string{"--initial-advertise-peer-urls=" + urlsOf(self)[0], "--initial-cluster-state=" + state, "--initial-cluster=" + d.initialCluster(members)}
}

// initialCluster names the other members after their hosts. Identities come from
// the URLs and the token alone, and each member publishes its real name itself.
func (d *driver) initialCluster(members member.List) string {
	var entries []string
	for _, m := range members {
		name := "at-" + m.Host
		if m.Host == d.Host {
			name = d.Seat
		}
		for _, url := range urlsOf(m) {
			entries = append(entries, name+"="+url)
		}
	}
	return strings.Join(entries, ",")
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
