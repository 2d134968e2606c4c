package lab

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownNamespaces gives a node its own processes, host name and mounts.
func ownNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWNS}
}

// killAndWait returns once all of a process's threads have ended, whoever its
// parent is. For a node's process 1, that is after all the node's others.
func killAndWait(pid int) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
		return err
	}
	for {
		ended, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(time.Minute.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && ended == 0 {
			return errors.New("it still runs a minute after SIGKILL")
		}
		return err
	}
}

// shareMounts makes whatever is later mounted below dir appear on the nodes too.
func shareMounts(dir string) error {
	return mountAll(mount{source: dir, target: dir, flags: unix.MS_BIND}, mount{target: dir, flags: unix.MS_SHARED})
}

// unmount removes the mount at path, if any, and all below it.
func unmount(path string) error {
	err := unix.Unmount(path, unix.MNT_DETACH)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}
