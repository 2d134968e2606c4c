package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/quorate-dev/quorate/internal/store/etcd/wal"
)

// swapTime is how long etcd may take to open a database that it has just moved
// into place. It does the one right after the other.
const swapTime = 2 * time.Second

// Watch notices when files are taken from under a running etcd, which would
// carry on with its open descriptors and lose everything at its next start.
// It is safe for concurrent use.
type Watch struct {
	dir Dir
	pid int

	mu      sync.Mutex
	settled bool
	closed  bool
	segment sighting
	db      sighting
	// strangeSince is when a database that etcd has not opened was first seen.
	strangeSince time.Time
}

// Watch starts to watch the directory under the process pid.
func (d Dir) Watch(pid int) *Watch {
	w := &Watch{dir: d, pid: pid}
	w.Vanished()
	return w
}

// Settle says that etcd has opened its files. Until then they may shrink, as it
// trims the log's tail.
func (w *Watch) Settle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.settled && !w.closed {
		w.look()
		w.settled = true
	}
}

// Vanished implements the method of store.Process.
func (w *Watch) Vanished() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return ""
	}
	return w.look()
}

// Close lets go of the files.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.segment.forget()
	w.db.forget()
}

func (w *Watch) look() string {
	if gone := w.lookAtLog(); gone != "" {
		return gone
	}
	return w.lookAtDatabase()
}

// lookAtLog follows the newest segment. etcd purges only from the oldest on.
func (w *Watch) lookAtLog() string {
	segments, err := wal.Segments(w.dir.Log())
	if err != nil {
		return ""
	}
	if gap := wal.Gap(segments); gap != "" {
		return gap
	}
	if len(segments) > 0 {
		if newest := filepath.Join(w.dir.Log(), segments[len(segments)-1].Name); newest > w.segment.path {
			w.segment.see(newest)
			return ""
		}
	}
	if change := w.segment.compare(w.settled); change != unchanged {
		return fmt.Sprintf("log segment %s was %s", filepath.Base(w.segment.path), change)
	}
	return ""
}

func (w *Watch) lookAtDatabase() string {
	if w.db.file == nil {
		w.db.see(w.dir.Database())
		return ""
	}
	change := w.db.compare(w.settled)
	if change == replaced {
		// etcd replaces it too, to defragment it or to install the leader's.
		if !w.holdsOnlyTheOldDatabase() {
			w.db.see(w.dir.Database())
			change = unchanged
		} else if w.strangeSince.IsZero() {
			w.strangeSince = time.Now()
		}
	}
	if change == unchanged {
		w.strangeSince = time.Time{}
		return ""
	}
	if change == replaced && time.Since(w.strangeSince) < swapTime {
		return ""
	}
	return fmt.Sprintf("the database was %s", change)
}

// holdsOnlyTheOldDatabase is false wherever the process's files cannot be listed.
func (w *Watch) holdsOnlyTheOldDatabase() bool {
	current, err := os.Stat(w.dir.Database())
	if err != nil {
		return false
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", w.pid))
	old := false
	for _, descriptor := range descriptors {
		if held, err := os.Stat(descriptor); err == nil {
			if os.SameFile(held, current) {
				return false
			}
			old = old || os.SameFile(held, w.db.info)
		}
	}
	return old
}

type change string

const (
	unchanged change = ""
	deleted   change = "deleted"
	replaced  change = "replaced"
	truncated change = "truncated"
)

// sighting is a file as it was last seen. It keeps the file open, so that no
// other can be given its inode number.
type sighting struct {
	path string
	file *os.File
	info fs.FileInfo
}

func (s *sighting) see(path string) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	info, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return
	}
	s.forget()
	*s = sighting{path: path, file: f, info: info}
}

func (s *sighting) forget() {
	if s.file != nil {
		_ = s.file.Close()
	}
	*s = sighting{}
}

func (s *sighting) compare(growsOnly bool) change {
	if s.file == nil {
		return unchanged
	}
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return deleted
	case err != nil:
		return unchanged
	case !os.SameFile(info, s.info):
		return replaced
	case growsOnly && info.Size() < s.info.Size():
		return truncated
	}
	s.info = info
	return unchanged
}
