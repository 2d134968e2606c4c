package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	writePeriod = 250 * time.Millisecond
	// hurriedPeriod applies while somebody waits for writes.
	hurriedPeriod = 50 * time.Millisecond
	writeTimeout  = 2 * time.Second
)

// A Writer puts one new key after another through the client Service, and
// remembers those that were acknowledged. It outlasts any outage.
type Writer struct {
	folder string
	stop   func()
	// waiting counts the calls of AwaitWrites that have not returned.
	waiting atomic.Int32

	mu       sync.Mutex
	acked    map[string]string
	failures int
	lastErr  error
}

// StartWriter starts a Writer, and waits for its first acknowledged write. It
// runs until Stop, or until ctx ends.
func (c *Cluster) StartWriter(ctx context.Context) (*Writer, error) {
	running, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	w := &Writer{folder: "writer-" + rand.Text()[:6], acked: map[string]string{}, stop: func() { cancel(); done.Wait() }}
	done.Go(func() {
		for n := 0; running.Err() == nil; n++ {
			err := w.session(running, c, n)
			if running.Err() == nil {
				w.mu.Lock()
				w.failures, w.lastErr = w.failures+1, err
				w.mu.Unlock()
			}
			time.Sleep(writePeriod)
		}
	})
	if err := w.AwaitWrites(ctx, 1); err != nil {
		w.Stop()
		return nil, c.Explain(ctx, err)
	}
	return w, nil
}

// session writes on one connection until a write fails. A new connection is the
// only way to leave a member that the Service has dropped.
func (w *Writer) session(ctx context.Context, c *Cluster, session int) error {
	attempt, cancel := context.WithTimeout(ctx, askTimeout)
	conn, err := c.Connect(attempt)
	cancel()
	if err != nil {
		return err
	}
	defer conn.Close()
	for n := 0; ; n++ {
		key, value := fmt.Sprintf("%04d-%06d", session, n), rand.Text()
		attempt, cancel := context.WithTimeout(ctx, writeTimeout)
		err := conn.Note(attempt, w.folder, key, value)
		cancel()
		if err != nil {
			return err
		}
		w.mu.Lock()
		w.acked[key] = value
		w.mu.Unlock()
		w.rest(ctx)
	}
}

func (w *Writer) rest(ctx context.Context) {
	for range writePeriod / hurriedPeriod {
		if time.Sleep(hurriedPeriod); w.waiting.Load() > 0 || ctx.Err() != nil {
			return
		}
	}
}

// Fill writes n keys, each in a transaction of its own, through the first seat.
func (c *Cluster) Fill(ctx context.Context, n int) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	conn, err := c.ConnectTo(ctx, c.Seat(0))
	if err != nil {
		return err
	}
	defer conn.Close()
	var puts errgroup.Group
	puts.SetLimit(20)
	for i := range n {
		puts.Go(func() error { return conn.Put(ctx, "fill", fmt.Sprint(i), rand.Text()) })
	}
	return puts.Wait()
}

// Stop ends the writing. What was acknowledged can still be verified.
func (w *Writer) Stop() { w.stop() }

// Counts returns how many writes were acknowledged, and how many failed.
func (w *Writer) Counts() (acknowledged, failed int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acked), w.failures
}

// AwaitWrites waits until n more writes have been acknowledged.
func (w *Writer) AwaitWrites(ctx context.Context, n int) error {
	w.waiting.Add(1)
	defer w.waiting.Add(-1)
	before, _ := w.Counts()
	return Poll(ctx, "writes are acknowledged", func(context.Context) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if got := len(w.acked) - before; got < n {
			return fmt.Errorf("got %d of %d; the last failure was: %v", got, n, w.lastErr) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

// VerifyThrough checks that whoever a cluster's Service leads to has every write acknowledged so far.
func (w *Writer) VerifyThrough(ctx context.Context, c *Cluster) error {
	return Poll(ctx, "every write is there", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		conn, err := c.Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return w.heldBy(ctx, conn)
	})
}

// heldBy checks that a member has every write acknowledged so far. The read is
// linearizable, so a write that it misses is lost rather than late.
func (w *Writer) heldBy(ctx context.Context, conn Conn) error {
	w.mu.Lock()
	missing := maps.Clone(w.acked)
	w.mu.Unlock()
	total := len(missing)
	stored, err := conn.Notes(ctx, w.folder)
	if err != nil {
		return err
	}
	maps.DeleteFunc(missing, func(key, value string) bool { return stored[key] == value })
	for key := range missing {
		return Final(fmt.Errorf("%d of %d acknowledged writes are lost or changed, such as %s/%s", len(missing), total, w.folder, key))
	}
	return nil
}
