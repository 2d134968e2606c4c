// Package conformance states what a store.Store and its processes must do. The
// drivers' tests run it against the real stores, and the simulator's against its
// model. It knows no store by name: they may differ only as their Status says.
package conformance

import (
	"context"
	"testing"

	"github.com/quorate-dev/quorate/internal/store"
)

// Subject is the makings of one cluster. The suite calls it from one goroutine.
type Subject struct {
	// Version is what the store should call itself.
	Version string
	// Host returns the address of seat n.
	Host func(n int) string
	// Seat returns seat n with a new, empty volume.
	Seat func(n int) Seat
}

// Seat is a driver, with a client of whichever process it last started.
type Seat struct {
	store.Store
	// Put returns nil once the store has acknowledged the key. It may be repeated.
	Put func(ctx context.Context, key string) error
	// Has reads a key, and sees every write that was acknowledged before it.
	Has func(ctx context.Context, key string) (bool, error)
}

// A step begins where the one before it ended, because stores are slow to start.
type step struct {
	name string
	run  func(*cluster)
}

// Run tests a store on two clusters, one after the other unless newSubject makes
// their tests parallel.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for _, story := range []struct {
		name  string
		steps []step
	}{{"failures", failures}, {"resizing", resizing}} {
		t.Run(story.name, func(t *testing.T) {
			c := &cluster{Subject: newSubject(t)}
			t.Cleanup(c.killAll)
			for _, s := range story.steps {
				if !t.Run(s.name, func(t *testing.T) { c.t = t; s.run(c) }) {
					return
				}
			}
		})
	}
}
