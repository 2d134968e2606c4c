package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// changeTimeout bounds a change to the member list, which holds up the next.
const changeTimeout = 10 * time.Second

// request is a command that concerns the disk, on its way to the supervisor.
type request struct {
	cmd   member.Command
	reply chan error
}

// Do implements member.Agent.
func (a *agent) Do(ctx context.Context, cmd member.Command) error {
	var err error
	switch cmd.Verb {
	case member.Found, member.Join, member.SetAside, member.Stage, member.Unstage, member.Install, member.Defragment:
		err = a.submit(ctx, cmd)
	default:
		err = a.change(ctx, cmd)
	}
	if err != nil {
		a.Log.Info("command not carried out", "verb", cmd.Verb, "reason", err)
	}
	return err
}

func (a *agent) admit(cmd member.Command) (bool, error) {
	act, err := disk.Admit(a.Config, a.board.current(), a.peers.gossip().Marks, cmd)
	if act && stopsStore(cmd) && a.board.ready() {
		// It may only be sitting out an election.
		return false, member.NotNow("%s was serving a moment ago", a.Config.Seat)
	}
	return act, err
}

// stopsStore reports whether an admitted command ends a store that runs.
func stopsStore(cmd member.Command) bool {
	return cmd.Verb == member.SetAside || cmd.Verb == member.Stage && cmd.Staging.Salvage != ""
}

// submit answers by itself where it can, since the supervisor may be busy with
// the very start that a repeated command asks for.
func (a *agent) submit(ctx context.Context, cmd member.Command) error {
	r := request{cmd: cmd, reply: make(chan error, 1)}
	for {
		_, changed := a.board.latest()
		if act, err := a.admit(cmd); !act {
			return err
		}
		select {
		case a.requests <- r:
			return <-r.reply
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// change carries out a command through the store.
func (a *agent) change(ctx context.Context, cmd member.Command) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	select {
	case a.changing <- struct{}{}:
		defer func() { <-a.changing }()
	case <-ctx.Done():
		return member.NotNow("%s is busy with another change", a.Config.Seat)
	}

	carryOut := a.changeOwn
	if cmd.Old {
		carryOut = a.changeOld
	}
	return carryOut(ctx, cmd)
}

func (a *agent) changeOld(ctx context.Context, cmd member.Command) error {
	v := a.visiting.Load()
	if v == nil {
		return member.NotNow("%s has not been told where the old cluster is", a.Config.Seat)
	}
	a.survey(ctx, v)
	if act, err := a.admit(cmd); !act {
		return err
	}
	var err error
	if cmd.Verb == member.Freeze || cmd.Verb == member.Thaw {
		err = v.Freeze(ctx, cmd.Verb == member.Freeze)
	} else {
		err = changeList(ctx, v, cmd)
	}
	if err == nil {
		a.Log.Info("command carried out in the old cluster", "verb", cmd.Verb, "member", cmd.Member.ID, "host", cmd.Member.Host)
		a.survey(ctx, v)
	}
	return err
}

func changeList(ctx context.Context, by store.Changer, cmd member.Command) error {
	switch cmd.Verb {
	case member.AddLearner:
		return by.AddLearner(ctx, cmd.Member.Host)
	case member.Promote:
		return by.Promote(ctx, cmd.Member.ID)
	case member.Remove:
		return by.Remove(ctx, cmd.Member.ID)
	case member.HandOver:
		return by.HandOver(ctx, cmd.Member.ID)
	}
	return fmt.Errorf("%s is no change to a member list", cmd.Verb)
}

func (a *agent) changeOwn(ctx context.Context, cmd member.Command) error {
	r := a.running.Load()
	fresh := r != nil && r.refresh(ctx)
	if act, err := a.admit(cmd); !act {
		return err
	}
	if !fresh {
		return member.NotNow("the store of %s does not answer", a.Config.Seat)
	}
	var err error
	switch cmd.Verb {
	case member.Readdress:
		if readdresser, ok := r.Process.(store.Readdresser); ok {
			err = readdresser.Readdress(ctx, cmd.Member.ID)
		}
	case member.Lower:
		if lowerer, ok := r.Process.(store.Lowerer); ok {
			err = lowerer.Lower(ctx, cmd.Series)
		}
	case member.ClearAlarm:
		if alarmed, ok := r.Process.(store.Alarmed); ok {
			err = alarmed.ClearAlarm(ctx, member.NoSpace)
		}
	default:
		err = changeList(ctx, r, cmd)
	}
	if err != nil {
		return err
	}
	a.Log.Info("command carried out", "verb", cmd.Verb, "member", cmd.Member.ID, "host", cmd.Member.Host)
	r.refresh(ctx)
	return nil
}

// obey carries out a command on the disk as it is now, not as last reported.
func (s *supervisor) obey(ctx context.Context, cmd member.Command) error {
	if r := s.running.Load(); r != nil && stopsStore(cmd) {
		if act, err := s.admit(cmd); !act {
			return err
		}
		s.end(r, r.Kill)
		// A pause for a salvage is no sign of trouble.
		s.restarting = cmd.Verb != member.Stage
	}
	if s.running.Load() == nil && !s.examine(ctx) {
		return member.NotNow("the disk of %s cannot be judged at the moment", s.Config.Seat)
	}
	if act, err := s.admit(cmd); !act {
		return err
	}
	switch cmd.Verb {
	case member.SetAside:
		return s.setAside(ctx)
	case member.Stage:
		s.stage(ctx, cmd)
		return nil
	case member.Unstage:
		return s.unstage(nil)
	case member.Install:
		return s.install(ctx, cmd)
	case member.Defragment:
		s.acceptDefragment(cmd)
		return nil
	}
	if s.staged.For == s.Config.Incarnation {
		// This incarnation is founded without it.
		if err := s.unstage(nil); err != nil {
			return err
		}
	}
	s.Log.Info("order taken", "verb", cmd.Verb, "disk", cmd.Disk, "member", cmd.Member.ID)
	s.last.Order = &cmd
	s.peers.edit(func(m *disk.Memory) { m.Peers, m.PeersAt = slices.Clone(cmd.Members), 0 })
	return s.reexamine(ctx)
}

func (s *supervisor) setAside(ctx context.Context) error {
	// Whatever is staged belongs to the disk that ends here, and goes with the next judgement.
	s.endBuild()
	s.staged = member.Staged{}
	kind := disk.Spare
	if s.verdict.Disk.State == member.Foreign {
		kind = disk.Replaced
	}
	path, err := s.volume.SetAside(kind, time.Now())
	if err != nil {
		return fmt.Errorf("set aside the data of %s: %w", s.Config.Seat, err)
	}
	s.Log.Info("data set aside", "path", path)
	// A disk whose order was never carried out is unused, and would keep its ID.
	// Should the write fail, any other gets a new one for being used but empty.
	s.known = new(disk.Blank(s.Config, disk.NewID()))
	_ = s.volume.WriteIdentity(*s.known)
	s.last, s.inspection, s.barren = disk.Outcome{}, nil, false
	// The rebuilt member will be as large, and needs as much again to take in a snapshot.
	if err := s.volume.PruneAside(kind, 2*disk.Size(path)); err != nil {
		s.Log.Warn("could not delete older data that was set aside", "error", err)
	}
	return s.reexamine(ctx)
}

// reexamine puts a command's effect into the report.
func (s *supervisor) reexamine(ctx context.Context) error {
	if !s.examine(ctx) {
		return member.NotNow("the disk of %s is changing", s.Config.Seat)
	}
	return nil
}
