package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

const (
	// logRoom is what a store takes at once for a new piece of its log.
	logRoom = 64 << 20
	// reserve is left free for the running store, or for the first start of the next.
	reserve = 2 * logRoom
	// roomPeriod is too short for any disk to be filled by that much.
	roomPeriod = 20 * time.Millisecond

	snapshotFile = "snapshot"
)

// build is one attempt at a Stage command. It runs beside the supervisor, and
// writes only under disk.StagedDir.
type build struct {
	Options
	cmd    member.Command
	volume disk.Volume
	fits   func(needed uint64) bool
	client *member.Client
	// salvaged tells where the log ends that is to be salvaged.
	salvaged store.Data

	cancel context.CancelFunc
	// read is closed once the store's own files are not needed, and done once result is set.
	read, done chan struct{}
	result     member.Staged
}

// passingError is one in hearing from the archiver, or from the old cluster.
type passingError struct{ error }

// roomError ends a build for want of room. snapshot is the size of that, or zero if it is not known yet.
type roomError struct{ snapshot uint64 }

func (e roomError) Error() string {
	need := "staging needs twice the size of a snapshot and " + member.Spell(uint64(logRoom+reserve)) + " more"
	if e.snapshot > 0 {
		need += ", which makes " + member.Spell(roomFor(e.snapshot))
	}
	return need
}

// roomFor allows for a snapshot and the data that is made of it, which lie side by side.
func roomFor(snapshot uint64) uint64 { return 2*snapshot + logRoom + reserve }

func (s *supervisor) beginBuild(ctx context.Context, cmd member.Command) *build {
	b := &build{
		Options: s.Options, cmd: cmd, volume: s.volume, fits: s.volume.Fits, client: s.peers.client,
		read: make(chan struct{}), done: make(chan struct{}),
	}
	if cmd.Staging.Salvage == "" {
		close(b.read)
	} else {
		b.salvaged = s.inspection.data
	}
	ctx, b.cancel = context.WithCancel(ctx)
	go func() {
		defer close(b.done)
		defer b.cancel()
		b.result = b.attempt(ctx)
		go debug.FreeOSMemory()
	}()
	return b
}

func (b *build) attempt(ctx context.Context) member.Staged {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(b.watchRoom(ctx)) }()

	revision, err := b.makeData(ctx)
	staged := disk.Stage(b.Config, b.cmd, revision)
	staged.Logged, staged.LoggedTerm = b.salvaged.Position, b.salvaged.Term
	if err == nil {
		err = b.volume.WriteStaged(staged)
	}
	if err == nil {
		return staged.Report()
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	_, passing := errors.AsType[passingError](err)
	// What is free is told only once the attempt's own files are gone.
	leftErr := b.volume.Unstage()
	if errors.As(err, new(roomError)) {
		err = b.volume.Lacks(err)
	}
	err = errors.Join(err, leftErr)
	return member.Staged{For: staged.For, Job: staged.Job, Error: store.Brief(err.Error()), Passing: passing}
}

// watchRoom returns once the reserve is broken into, whoever has done that.
func (b *build) watchRoom(ctx context.Context) error {
	for ; ctx.Err() == nil; sleep(ctx.Done(), roomPeriod) {
		if !b.fits(reserve) {
			return roomError{}
		}
	}
	return ctx.Err()
}

func (b *build) makeData(ctx context.Context) (member.Revision, error) {
	if err := b.volume.BeginStaging(); err != nil {
		return 0, err
	}
	if !b.fits(roomFor(0)) {
		return 0, roomError{}
	}
	obtain := b.download
	if b.cmd.Staging.Salvage != "" {
		obtain = b.salvage
	} else if b.cmd.Staging.Old {
		obtain = b.copyOld
	}
	snapshot := filepath.Join(string(b.volume.Stage()), snapshotFile)
	revision, err := obtain(ctx, snapshot)
	if err != nil {
		return 0, err
	}
	if size := disk.Size(snapshot); !b.fits(roomFor(size) - size) {
		return 0, roomError{size}
	}
	seeder, err := b.seeder(b.volume.Stage(), b.cmd.Staging.For)
	if err != nil {
		return 0, err
	}
	seed := store.Seed{Snapshot: snapshot, Members: member.List{{Host: b.Config.Host}}, Seen: b.cmd.Staging.Seen, Moved: b.cmd.Staging.Old}
	if err := seeder.Seed(ctx, seed); err != nil {
		return 0, fmt.Errorf("make data from the snapshot: %w", err)
	}
	flaw, err := stagedFlaw(ctx, seeder)
	return revision, cmp.Or(err, flaw, os.Remove(snapshot))
}

func (b *build) download(ctx context.Context, path string) (member.Revision, error) {
	built, err := b.client.Built(ctx, b.cmd.Staging.Archiver, b.cmd.Staging.Job)
	if err != nil {
		return 0, fetchError(err)
	}
	defer built.Content.Close()
	if size := uint64(min(max(built.Size, 0), 1<<60)); !b.fits(roomFor(size)) {
		return 0, roomError{size}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(file, fromArchiver{built.Content})
	return built.Revision, cmp.Or(err, file.Close())
}

func fetchError(err error) error {
	return passingError{fmt.Errorf("fetch the snapshot from the archiver: %w", err)}
}

// fromArchiver tells the errors of reading from those of writing.
type fromArchiver struct{ content io.Reader }

func (f fromArchiver) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fetchError(err)
	}
	return n, err
}

func (b *build) salvage(ctx context.Context, path string) (member.Revision, error) {
	defer close(b.read)
	seeder, err := b.seeder(b.volume, b.cmd.Staging.Salvage)
	if err != nil {
		return 0, err
	}
	stamp := b.volume.Stamp()
	revision, err := seeder.Salvage(ctx, path)
	if err != nil {
		return 0, fmt.Errorf("salvage the data: %w", err)
	}
	if b.volume.Stamp() != stamp {
		return 0, errors.New("the data changed while it was salvaged")
	}
	return revision, nil
}

type seeder interface {
	store.Store
	store.Seeder
}

// seeder returns a driver of its own for the data that a volume holds of an incarnation.
func (o Options) seeder(volume disk.Volume, of member.Incarnation) (seeder, error) {
	options := o.forDriver()
	options.DataDir, options.Incarnation = volume.DataDir(), of
	driver, err := o.NewStore(options)
	if err != nil {
		return nil, err
	}
	if s, ok := driver.(seeder); ok {
		return s, nil
	}
	return nil, fmt.Errorf("%s cannot start from a snapshot", o.Config.Store)
}

// stagedFlaw returns the proof that no store could start on staged data, or the
// error that kept it from being read.
func stagedFlaw(ctx context.Context, driver store.Store) (flaw, err error) {
	data, err := driver.Inspect(ctx)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the staged data: %w", err)
	case data.Damage != "":
		return errors.New("the staged data is damaged: " + data.Damage), nil
	case data.Empty:
		return errors.New("the staged data is gone"), nil
	}
	return nil, nil
}
