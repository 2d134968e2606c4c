package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
)

const (
	// quietTime is how long no node may have changed, which is longer than a client takes to dial again.
	quietTime = 2 * time.Second
	// quietLimit outlasts the sessions that end because their clients are shut out.
	quietLimit = 45 * time.Second
	// syncLimit is how long the old leader gets to send its data.
	syncLimit = 15 * time.Minute
)

// Copy runs a server that follows without a vote, as any ensemble allows, and salvages what that was sent.
func (v *visit) Copy(ctx context.Context, path string) (member.Revision, error) {
	seen := v.Look(ctx)
	if seen.Status == nil {
		return 0, member.NotNow("the old cluster has no quorum")
	}
	options := v.driver.Options
	options.DataDir = filepath.Join(filepath.Dir(path), "follower")
	defer os.RemoveAll(options.DataDir)
	made, err := New(options)
	if err != nil {
		return 0, err
	}
	d, _ := made.(*driver)
	d.plain = !v.old.PeerCA
	delete(d.settings.Config, "metricsProvider.className") // askWrites reads the figures of the default one
	self := member.Member{Host: d.Host, Learner: true}
	for id, taken := ensemble.ID(ensemble.MaxID), true; taken; id-- {
		self.ID = id.Member()
		_, taken = seen.Status.Members.ByID(self.ID)
	}
	started, err := d.Start(ctx, store.Start{Mode: store.Join, Self: self.ID, Members: append(seen.Status.Members, self)})
	if err != nil {
		return 0, err
	}
	p, _ := started.(*process)
	if err = v.checkAlone(ctx); err == nil {
		err = p.takeAll(ctx)
	}
	if err == nil { // the sync may have been long
		err = v.checkAlone(ctx)
	}
	if p.Kill(); err != nil {
		return 0, err
	}
	return d.Salvage(ctx, path)
}

// checkAlone looks for a client that has come past the Services. One that is idle now could write after the copy.
func (v *visit) checkAlone(ctx context.Context) error {
	// Besides the agents' sessions there are this visit's, and the connection that asks. Probes come and go.
	const ours, looks = 2, 20
	for _, pod := range v.pods {
		if _, err := pod.open(ctx); err != nil {
			return member.NotNow("%s gives no session: %s", pod.name, store.Cause(err))
		}
		fewest := math.MaxInt
		for look := 0; look < looks && fewest > v.old.Guests+ours; look++ {
			answer, err := pod.say(ctx, "srvr")
			open, unread := strconv.Atoi(field(answer, "Connections:"))
			if err != nil || unread != nil {
				return member.NotNow("%s does not count its connections", pod.name)
			}
			fewest = min(fewest, open)
			sleep(ctx, quietTime/looks)
		}
		if fewest > v.old.Guests+ours {
			return fmt.Errorf("something is still connected to %s; stop the clients that dial the old pods by name", pod.name)
		}
	}
	return nil
}

// takeAll returns once the server's log has all that the ensemble's clients wrote.
func (p *process) takeAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	go func() { <-p.Done(); cancel() }()
	s := p.contact.await(ctx)
	if s == nil {
		select {
		case <-p.Done():
			return errors.New("the server that was to follow the old cluster has ended: " + p.Exit().Problem.Detail)
		default:
			return member.NotNow("the old cluster's leader has not sent its data")
		}
	}
	for began, before := time.Now(), int64(-1); ; sleep(ctx, quietTime) {
		if err := s.commit(ctx); err != nil {
			return verdict("follow the old cluster", err)
		}
		writes, err := p.driver.askWrites(ctx)
		if err != nil {
			return member.NotNow("count the old cluster's writes: %s", store.Cause(err))
		}
		if writes == before {
			break
		}
		if before = writes; time.Since(began) > quietLimit {
			return errors.New("something still writes to the old cluster; stop the clients that dial its pods by name")
		}
	}
	p.committed.Store(uint64(s.applied()))
	for p.durable.Load() < p.committed.Load() && ctx.Err() == nil {
		sleep(ctx, redialPeriod)
	}
	return ctx.Err()
}

// askWrites counts the changes to nodes since the server started.
func (d door) askWrites(ctx context.Context) (writes int64, err error) {
	answer, err := d.say(ctx, "mntr")
	for line := range strings.Lines(answer) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(name, "zk_cnt_") && strings.HasSuffix(name, "_write_per_namespace") {
			n, _ := strconv.ParseInt(value, 10, 64)
			writes += n
		}
	}
	return writes, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
