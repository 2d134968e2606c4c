package agent

import (
	"cmp"
	"io"
	"os"
)

// Install copies the running program to dest, for a container that runs as any
// user. An init container may run again, so dest is replaced, and never seen half written.
func Install(dest string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()

	temp := dest + ".new"
	_ = os.Remove(temp)
	defer os.Remove(temp)
	to, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err := cmp.Or(err, to.Chmod(0o755), to.Close()); err != nil {
		return err
	}
	return os.Rename(temp, dest)
}
