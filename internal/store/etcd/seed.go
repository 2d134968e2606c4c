package etcd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/child"
	"github.com/quorate-dev/quorate/internal/store/etcd/datadir"
	"github.com/quorate-dev/quorate/internal/store/etcd/snapshot"
)

var _ store.Seeder = (*driver)(nil)

// leap is how far a seeded cluster starts above the old one: three years' worth of
// 10,000 writes a second.
const leap = 1_000_000_000_000

// Seed implements the method of store.Seeder.
func (d *driver) Seed(ctx context.Context, seed store.Seed) error {
	if err := checkHosts(seed.Members); err != nil {
		return err
	}
	if _, ok := seed.Members.ByHost(d.Host); !ok {
		return fmt.Errorf("%s is not among the founders", d.Host)
	}
	return d.dir.Fill(ctx, func(fresh datadir.Dir) error {
		return snapshot.ReadFor(ctx, seed.Snapshot, func(summary snapshot.Summary) error {
			return d.makeData(ctx, fresh, seed, summary)
		})
	})
}

func (d *driver) makeData(ctx context.Context, fresh datadir.Dir, seed store.Seed, summary snapshot.Summary) error {
	series, err := d.imageSeries(ctx)
	if err != nil {
		return err
	}
	if series.Before(summary.Series) {
		return fmt.Errorf("the snapshot is from etcd %s, and the image holds %s; restore it with %[1]s or later", summary.Series, series)
	}
	flags := []string{
		"--name=" + d.Seat,
		"--initial-advertise-peer-urls=" + peerURL(d.Host),
		"--initial-cluster=" + d.initialCluster(seed.Members),
		"--initial-cluster-token=" + string(d.Incarnation),
	}
	from := seed.Snapshot
	if !seed.Exact && !seed.Moved {
		reached := max(seed.Seen, summary.Revision)
		if reached > math.MaxInt64/2 {
			return fmt.Errorf("%d is not a revision that etcd can have reached", reached)
		}
		// An extended snapshot has history that the old cluster had compacted. etcd will
		// drop it too, but holds the size of the file against its quota all the same.
		if summary.Size > d.quota/4*3 {
			from = filepath.Join(filepath.Dir(string(fresh)), "trimmed")
			if summary.LastEvent, err = snapshot.Trim(ctx, seed.Snapshot, from); err != nil {
				return err
			}
		}
		// etcdutl counts from the last event that it finds.
		flags = append(flags, "--mark-compacted", fmt.Sprint("--bump-revision=", reached+leap-summary.LastEvent))
	}
	if err := d.restore(ctx, from, fresh, flags...); err != nil {
		return err
	}
	// A cluster's version rises by one series at most, so it could stay behind for ever.
	if summary.Troubled || summary.Series != series {
		return snapshot.Disown(fresh.Database())
	}
	return nil
}

// imageSeries asks the image, since the version in a spec may be misstated.
func (d *driver) imageSeries(ctx context.Context) (member.Series, error) {
	lines, err := d.etcdutl(ctx, "version")
	if err != nil {
		return "", err
	}
	for _, line := range lines {
		if version, ok := strings.CutPrefix(line, "etcdutl version: "); ok {
			return member.SeriesOf(version), nil
		}
	}
	return "", errors.New("the image's etcdutl does not say its version")
}

// restore takes a database that has no checksum, or a snapshot whose checksum the caller checks.
func (d *driver) restore(ctx context.Context, from string, to datadir.Dir, flags ...string) error {
	_, err := d.etcdutl(ctx, slices.Concat([]string{"snapshot", "restore", "--skip-hash-check", "--data-dir=" + string(to)}, flags, []string{"--", from})...)
	return err
}

// etcdutl runs the one beside etcd, and returns the last lines of its output.
func (d *driver) etcdutl(ctx context.Context, args ...string) ([]string, error) {
	var complaint string
	running, err := child.Start(child.Spec{Program: d.program + "utl", Args: args, Env: environment(), Watch: func(line []byte) {
		// A stack trace or the usage text may follow.
		if text := string(line); complaint == "" && complains.MatchString(text) {
			complaint = ": " + stable(text)
		}
	}})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, running.Kill)()
	exit := running.Exit()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case exit.Code != 0:
		return nil, fmt.Errorf("etcdutl %s%s", exit, complaint)
	}
	return exit.Lines, nil
}

// complains matches the line in which etcdutl gives up.
var complains = regexp.MustCompile(`^(Error|panic|fatal error): |\t(fatal|panic)\t`)
