package store

import (
	"context"
	"iter"

	"github.com/quorate-dev/quorate/internal/member"
)

// A snapshot is one file with a store's whole content at exactly one revision. A
// backup, a restore and a recovery all pass through one. Snapshots and the bodies
// of changes are stored formats.

// Source is a Process that gives its history away.
type Source = member.Source

// Snapshots works on snapshot files. It needs no seat, no network and none of the
// store's programs, and its memory does not grow with the data.
type Snapshots interface {
	// Verify reads all of a snapshot, and returns its revision.
	Verify(ctx context.Context, path string) (member.Revision, error)
	// Extend brings a snapshot up to the last of the changes, which must begin right
	// after it and leave none out. After an error the file is of no use.
	Extend(ctx context.Context, path string, changes iter.Seq2[member.Change, error]) (member.Revision, error)
}

// Seeder is a Store whose data can be made from a snapshot, and turned into one.
type Seeder interface {
	// Seed fills an empty data directory for one founder of a new cluster, which
	// then starts by Resume. After a failure or a kill it is still empty.
	Seed(ctx context.Context, seed Seed) error
	// Salvage writes a snapshot of all that a stopped store has logged, whether or
	// not it knew that to be committed. It changes nothing in the data directory,
	// reaches no other member, and may use the snapshot's folder meanwhile.
	Salvage(ctx context.Context, path string) (member.Revision, error)
}

// Seed describes the data of a new cluster. Every founder must be given the same.
type Seed struct {
	// Snapshot is the path of one, which is left as it is.
	Snapshot string
	// Members are the founders' hosts.
	Members member.List
	// Seen is the latest revision that the old cluster is known to have reached. The
	// new one starts far enough above it that the old cannot have got there unseen,
	// and its clients are made to start afresh.
	Seen member.Revision
	// Exact leaves out all that is done for those clients' sake. It is for a copy that has none.
	Exact bool
	// Moved is for a copy that lacks nothing, and whose clients go on where they were.
	Moved bool
}
