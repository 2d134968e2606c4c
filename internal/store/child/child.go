// Package child runs a store's process: it starts it, copies its output, stops
// it and says how it ended. It knows no store, and never reads meaning into a
// line.
package child

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// drainTime bounds the wait for the end of the output, which a descendant that
// outlives the process could hold open for ever.
const drainTime = time.Second

// Spec describes a process. No shell is involved.
type Spec struct {
	// Program is looked up on PATH unless it has a slash.
	Program string
	Args    []string
	// Env is the whole environment; nothing is inherited.
	Env []string
	// Log, if set, receives standard output and standard error as they come.
	Log io.Writer
	// Watch, if set, is called with each line that is not blank, cut to
	// MaxLine. Calls never overlap, and all precede the closing of Done. The
	// line is valid only during the call.
	Watch func(line []byte)
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit status, or -1 if a signal ended the process.
	Code   int
	Signal syscall.Signal
	// Asked means that Stop or Kill was called before the end.
	Asked bool
	// Lines are the last lines of the output, oldest first.
	Lines []string
}

// String completes a sentence that begins with the program's name.
func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%v)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Process is a started process. Its methods may be called concurrently.
type Process struct {
	cmd   *exec.Cmd
	asked atomic.Bool
	done  chan struct{}
	exit  Exit
}

// Start runs a process. On Linux it cannot outlive its caller.
func Start(spec Spec) (*Process, error) {
	out := &output{log: spec.Log, watch: spec.Watch}
	cmd := exec.Command(spec.Program, spec.Args...)
	cmd.Env = append([]string{}, spec.Env...) // nil would inherit
	cmd.Stdout, cmd.Stderr = out, out
	cmd.WaitDelay = drainTime
	cmd.SysProcAttr = attributes()

	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel ties the process to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.wait(out)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Program, err)
	}
	return p, nil
}

func (p *Process) wait(out *output) {
	defer close(p.done)
	err := p.cmd.Wait()
	p.exit = Exit{Code: p.cmd.ProcessState.ExitCode(), Asked: p.asked.Load(), Lines: out.finish()}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			p.exit.Signal = status.Signal()
		}
	}
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended and its output has been copied.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for the process to end and says how it did.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// Stop sends SIGTERM, kills the process if it is still there after grace, and
// waits for it.
func (p *Process) Stop(grace time.Duration) {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill ends the process at once and waits for it.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

func (p *Process) signal(s syscall.Signal) {
	p.asked.Store(true)
	// This fails only if the process has ended already.
	_ = p.cmd.Process.Signal(s)
}
