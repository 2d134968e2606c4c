// Package zookeeper is the agent's driver for ZooKeeper 3.8 and 3.9. It runs the
// stock image's Java and jars, asks the server how it is, and reconfigures it.
//
// It supplies what ZooKeeper lacks: learners (in roster.go), a cluster ID and a
// check of the log (in package datadir), and an end for a removed member. It knows
// no Kubernetes, and whether to start, and as what, is for the agent to say.
package zookeeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/datadir"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

type driver struct {
	store.Options
	// door is that of its own server.
	door
	settings settings.Settings
	dir      datadir.Dir
	// path is where Java and ZooKeeper's scripts are looked for.
	path string
	pins store.Pins
	// plain is set for the server that copies an old cluster whose peers have no TLS.
	plain bool
}

// New returns the driver for a seat. It fails if the options could never work,
// and touches neither the disk nor the network.
func New(o store.Options) (store.Store, error) {
	if o.Incarnation == "" || o.DataDir == "" || o.TLSDir == "" || o.ScratchDir == "" {
		return nil, errors.New("ZooKeeper needs an incarnation, and directories for data, certificates and scratch files")
	}
	if !slices.Contains([]member.ClientTLS{member.Mutual, member.ServerOnly, member.Disabled}, o.ClientTLS) {
		return nil, fmt.Errorf("%q is not a mode of client TLS", o.ClientTLS)
	}
	d := &driver{Options: o, dir: datadir.Dir(o.DataDir), path: os.Getenv("PATH")}
	d.door = d.doorAt(o.Local(settings.ClientPort), d.pins.AdminTLS(o.TLSDir))
	if len(o.Settings) > 0 {
		if err := json.Unmarshal(o.Settings, &d.settings); err != nil {
			return nil, fmt.Errorf("read ZooKeeper's settings: %w", err)
		}
	}
	if err := errors.Join(store.CheckHost(o.Host), d.settings.Check()); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *driver) Inspect(ctx context.Context) (store.Data, error) { return d.dir.Inspect(ctx) }

func (d *driver) Start(ctx context.Context, start store.Start) (store.Process, error) {
	java, err := findJava(d.path)
	if err != nil {
		return nil, err
	}
	d.pins.Reset(d.TLSDir)
	if err := d.stockScratch(); err != nil {
		return nil, err
	}
	var self ensemble.ID
	var end txnlog.Zxid
	if start.Mode == store.Resume {
		self, end, err = d.reopen(ctx)
	} else {
		self, err = d.create(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	config, err := d.dir.Configure(self, d.Host, d.configLines())
	if err != nil {
		return nil, err
	}
	return d.run(java, config, self, end)
}

// reopen inspects once more. Nothing else stands between a hole and a vote, and
// a large log may take longer than ctx allows for asking a peer.
func (d *driver) reopen(ctx context.Context) (ensemble.ID, txnlog.Zxid, error) {
	data, err := d.dir.Inspect(context.WithoutCancel(ctx))
	switch {
	case err != nil:
		return 0, 0, err
	case data.Empty:
		return 0, 0, fmt.Errorf("%s has no data to resume from", d.dir)
	case data.Damage != "":
		return 0, 0, fmt.Errorf("%s is damaged: %s", d.dir, data.Damage)
	case data.ClusterID != string(d.Incarnation):
		return 0, 0, fmt.Errorf("%s holds data of ensemble %s, not %s", d.dir, data.ClusterID, d.Incarnation)
	}
	end := txnlog.Zxid(data.Position)
	label, err := d.dir.Reopen(end)
	return label.Server, end, err
}

func (d *driver) create(ctx context.Context, start store.Start) (ensemble.ID, error) {
	for _, m := range start.Members {
		if err := store.CheckHost(m.Host); err != nil {
			return 0, err
		}
	}
	first := d.joinerList
	if start.Mode == store.Found {
		first = d.founderList
	}
	list, self, err := first(start)
	if err != nil {
		return 0, err
	}
	return self, d.dir.Create(ctx, datadir.Label{Ensemble: string(d.Incarnation), Server: self}, list)
}

// founderList numbers the founders by host, so that all of them agree.
func (d *driver) founderList(start store.Start) (list ensemble.Config, self ensemble.ID, err error) {
	byHost := func(a, b member.Member) int { return strings.Compare(a.Host, b.Host) }
	for i, founder := range slices.SortedFunc(slices.Values(start.Members), byHost) {
		id := ensemble.ID(i + 1)
		list = list.With(ensemble.Voter(id, founder.Host))
		if founder.Host == d.Host {
			self = id
		}
	}
	if self == 0 {
		return list, 0, fmt.Errorf("%s is not among the founders", d.Host)
	}
	return list, self, nil
}

// joinerList has only the voters. If they have changed since, any of them says so.
func (d *driver) joinerList(start store.Start) (list ensemble.Config, self ensemble.ID, err error) {
	if m, ok := start.Members.ByID(start.Self); !ok || m.Host != d.Host || !m.Learner {
		return list, 0, fmt.Errorf("the order does not list member %s as a learner at %s", start.Self, d.Host)
	}
	for _, m := range start.Members {
		id, err := ensemble.ParseID(m.ID)
		switch {
		case err != nil:
			return list, 0, err
		case m.ID == start.Self:
			self = id
		case !m.Learner:
			list = list.With(serverOf(id, m))
		}
	}
	if len(list.Servers) == 0 {
		return list, 0, errors.New("the order names no voter to join")
	}
	return list, self, nil
}
