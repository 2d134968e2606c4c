package disk

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// ErrLocked means that another agent holds the volume.
var ErrLocked = errors.New("the volume is still held by the agent of another pod")

// Lock takes the volume until the result is closed or the process ends. A pod
// that is deleted by force overlaps with its successor, which must not judge
// files that a store is still writing.
//
// The lock is on the root directory, so that it survives a wipe. On a file
// system that cannot lock one, only the store's own locks remain.
func (v Volume) Lock() (io.Closer, error) {
	root, err := os.Open(string(v))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(root.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		_ = root.Close()
		return nil, ErrLocked
	}
	return root, nil
}
