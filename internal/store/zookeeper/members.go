package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
)

const changeTime = 5 * time.Second

// An edit changes the list that was just read.
type edit func(context.Context, *session, membership) error

// changer finds a session for an edit.
type changer func(ctx context.Context, what string, apply edit) error

func (change changer) AddLearner(ctx context.Context, host string) error {
	if err := store.CheckHost(host); err != nil {
		return err
	}
	return change(ctx, "add a learner at "+host, func(ctx context.Context, s *session, m membership) error {
		if _, ok := m.list().ByHost(host); ok {
			return nil
		}
		id, err := m.nextID()
		if err != nil {
			return err
		}
		next := m.roster.without(id)
		next.Last, next.Learners = id, append(next.Learners, learner{ID: id, Host: host})
		return s.editRoster(ctx, m, next)
	})
}

func (change changer) Promote(ctx context.Context, id member.ID) error {
	number, err := ensemble.ParseID(id)
	if err != nil {
		return err
	}
	return change(ctx, "promote "+string(id), func(ctx context.Context, s *session, m membership) error {
		switch entry, ok := m.list().ByID(id); {
		case !ok:
			return member.NotNow("it is not a member")
		case !entry.Started:
			// ZooKeeper would take a voter that does not exist.
			return member.NotNow("it has not caught up")
		case entry.Learner:
			if err := s.reconfigure(ctx, m.config.With(ensemble.Voter(number, entry.Host))); err != nil {
				return err
			}
		}
		// An entry that stays behind is hidden by the configuration, and goes with the member.
		_ = s.strike(ctx, m, number)
		return nil
	})
}

func (change changer) Remove(ctx context.Context, id member.ID) error {
	number, err := ensemble.ParseID(id)
	if err != nil {
		return err
	}
	return change(ctx, "remove "+string(id), func(ctx context.Context, s *session, m membership) error {
		next := m.config.Without(number)
		if !slices.ContainsFunc(next.Servers, ensemble.Server.Votes) {
			return member.NotNow("it is the last voter")
		}
		if len(next.Servers) == len(m.config.Servers) {
			return s.strike(ctx, m, number)
		}
		// This also starts a roster that remembers the ID, if there is none.
		if err := s.editRoster(ctx, m, m.roster.without(number)); err != nil {
			return err
		}
		err := s.reconfigure(ctx, next)
		if errors.Is(err, zk.ErrBadArguments) && len(next.Servers) == 1 {
			return errors.New("the leader refuses an ensemble of one; restart it with standaloneEnabled=false")
		}
		return err
	})
}

// HandOver is not to be had: ZooKeeper has no such command.
func (changer) HandOver(context.Context, member.ID) error { return errors.ErrUnsupported }

// strike takes a learner off the roster, if it is on it.
func (s *session) strike(ctx context.Context, m membership, id ensemble.ID) error {
	if next := m.roster.without(id); len(next.Learners) < len(m.roster.Learners) {
		return s.editRoster(ctx, m, next)
	}
	return nil
}

// reconfigure fails if the configuration is no longer of next's version. It sends
// the whole list, since ZooKeeper takes a part only with client ports.
func (s *session) reconfigure(ctx context.Context, next ensemble.Config) error {
	return s.do(ctx, func(c *zk.Conn) error {
		_, err := c.Reconfig(next.Lines(), next.Version)
		return err
	})
}

// change applies a change to the current list. One that costs the leader its place
// also costs the connection, so it is tried again to learn that it has been made.
func (p *process) change(ctx context.Context, what string, apply edit) error {
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	seen, _ := p.contact.latest()
	err := zk.ErrNoServer
	if s := seen.session; s != nil {
		err = s.attempt(ctx, apply)
		if errors.Is(err, zk.ErrConnectionClosed) {
			<-s.ended.Done()
			if s = p.contact.await(ctx); s != nil {
				err = s.attempt(ctx, apply)
			}
		}
	}
	return verdict(what, err)
}

func verdict(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case passing(err) != "":
		return member.NotNow("%s: %s", what, passing(err))
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (s *session) attempt(ctx context.Context, apply edit) error {
	m, err := s.membership(ctx)
	if err != nil {
		return err
	}
	return apply(ctx, s, m)
}

// passing says why asking again may help, or returns "".
func passing(err error) string {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case is(member.ErrNotNow):
		return err.Error()
	case is(zk.ErrBadVersion, zk.ErrNodeExists, zk.ErrNoNode), err.Error() == "unknown error: -14":
		return "another change came first"
	case err.Error() == "unknown error: -13": // the library has no names for these two
		return "too few of the voters that it would leave are in touch with the leader"
	case is(zk.ErrNoServer, zk.ErrConnectionClosed, zk.ErrClosing, zk.ErrSessionExpired, zk.ErrSessionMoved,
		context.DeadlineExceeded, context.Canceled):
		return "ZooKeeper is not in touch with a quorum"
	}
	return ""
}
