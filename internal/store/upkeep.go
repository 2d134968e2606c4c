package store

import (
	"context"

	"github.com/quorate-dev/quorate/internal/member"
)

// Defragmenter gives back the room that dropped data has left in a store's files. A
// Process does so in place, and keeps its clients waiting. A Store does so while no process runs.
type Defragmenter interface {
	Defragment(ctx context.Context) error
}

// Alarmed is a Process whose Status may have an Alarm.
type Alarmed interface {
	// ClearAlarm ends it for the whole cluster, and answers as the changes to the member list do.
	ClearAlarm(ctx context.Context, alarm member.Alarm) error
}

// Hasher is a Process whose content can be compared with the other members'.
type Hasher interface {
	// Hash stands for the content at a revision that a member's Hash has chosen, and
	// with zero chooses a recent one. Members with the same content give the same Sum,
	// whatever their versions and their files. An error says nothing about the content, nor does
	// the empty Sum of a store that is set to keep none.
	Hash(ctx context.Context, at member.Revision) (member.Fingerprint, error)
}

// Exporter is a Process whose store has no plain port for its metrics.
type Exporter interface {
	// Export returns them in Prometheus' text format, with nothing that tells of the content.
	Export(ctx context.Context) ([]byte, error)
}

// Loader is a Store that must be restarted for more of the files in TLSDir than Options.TrustFiles.
type Loader interface {
	LoadsOnce() []string
}
