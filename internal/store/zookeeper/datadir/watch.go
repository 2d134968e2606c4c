package datadir

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

// Watch notices files going from under a running server, which would carry on
// acknowledging writes into a log that no longer has a name.
type Watch struct {
	dir  Dir
	tail *Tail

	mu sync.Mutex
	// seen are those of the lasting files that have existed.
	seen     map[string]bool
	snapshot txnlog.File
}

// Watch begins to watch a directory that is ready for a start.
func (d Dir) Watch(tail *Tail) *Watch {
	w := &Watch{dir: d, tail: tail, seen: map[string]bool{}}
	w.Vanished()
	return w
}

// Vanished returns the path of a file that has gone, or "".
func (w *Watch) Vanished() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.dir
	for _, path := range []string{d.store(labelFile), d.store(currentEpochFile), d.store(acceptedEpochFile), d.conf("zoo.cfg")} {
		switch _, err := os.Stat(path); {
		case err == nil:
			w.seen[path] = true
		case w.seen[path] && errors.Is(err, fs.ErrNotExist):
			return path
		}
	}
	logs, snapshots, err := txnlog.List(d.store())
	if err != nil {
		return ""
	}
	if newest := snapshots.Last(); w.snapshot.Path != "" && (newest.Path == "" || newest.Zxid < w.snapshot.Zxid) {
		return w.snapshot.Path
	}
	w.snapshot = snapshots.Last()
	return w.tail.vanished(logs.Last())
}
