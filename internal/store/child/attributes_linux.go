package child

import "syscall"

// attributes make the process die with its parent, since a store that nobody
// supervises would keep its ports and its files locked against the next one.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
