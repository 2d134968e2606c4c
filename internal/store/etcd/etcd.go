// Package etcd is the agent's driver for etcd 3.5 to 3.7. It runs the stock
// binary, asks it how it is, changes its member list, and takes its history out
// and puts it back.
//
// It knows no Kubernetes and decides nothing: whether to start, and as what, is
// for the agent to say. It links etcd's generated stubs but neither its client
// nor its server, because every pod pays for the agent's size.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/child"
	"github.com/quorate-dev/quorate/internal/store/etcd/datadir"
)

type driver struct {
	store.Options
	dir     datadir.Dir
	program string
	// flags are those that every start has.
	flags   []string
	quota   int64
	horizon *horizon
	// ownTokens means that the user has not chosen how etcd makes them.
	ownTokens bool
	login     login
	pins      store.Pins
}

// New returns the driver for a seat. It fails if the options could never work,
// and touches neither the disk nor the network.
func New(o store.Options) (store.Store, error) {
	if o.Seat == "" || o.Incarnation == "" || o.DataDir == "" || o.TLSDir == "" {
		return nil, errors.New("etcd needs a seat, an incarnation, a data directory and a certificate directory")
	}
	if err := store.CheckHost(o.Host); err != nil {
		return nil, err
	}
	flags, err := commonFlags(o)
	if err != nil {
		return nil, err
	}
	chosen, err := readSettings(o.Settings)
	if err != nil {
		return nil, err
	}
	return &driver{
		Options: o, dir: datadir.Dir(o.DataDir), program: "etcd", flags: flags,
		quota: cmp.Or(chosen.QuotaBytes, defaultQuota), horizon: newHorizon(chosen), ownTokens: chosen.Flags[tokenFlag] == "",
	}, nil
}

func (d *driver) Inspect(ctx context.Context) (store.Data, error) { return d.dir.Inspect(ctx) }

func (d *driver) Start(ctx context.Context, start store.Start) (store.Process, error) {
	bootstrap, err := d.prepare(ctx, start)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return d.run(start.Mode, bootstrap)
}

func (d *driver) run(mode store.Mode, bootstrap []string) (store.Process, error) {
	tokens, err := d.logIn()
	if err != nil {
		return nil, err
	}
	d.pins.Reset(d.TLSDir)
	words := &lastWords{tlsDir: d.TLSDir, version: d.Version}
	running, err := child.Start(child.Spec{
		Program: d.program,
		Args:    slices.Concat(d.flags, d.listenFlags(), tokens, bootstrap),
		Env:     environment(),
		Log:     d.Log,
		Watch:   words.hear,
	})
	if err != nil {
		return nil, err
	}
	return newProcess(d, mode, running, words), nil
}

// environment lacks etcd's variables. It reads every flag from one too, and refuses to have both.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func parseID(id member.ID) (uint64, error) {
	n, err := strconv.ParseUint(string(id), 16, 64)
	if err != nil || datadir.ID(n) != id || n == 0 {
		return 0, fmt.Errorf("%q is not the ID of an etcd member", id)
	}
	return n, nil
}
