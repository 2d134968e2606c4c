package datadir

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/snapshot"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

// epochLeap is more elections than an old ensemble will hold unseen. A server
// turns away any client that has seen a higher zxid than its own.
const epochLeap = 10_000

// Copy says where in the log an exact copy begins its own life.
type Copy struct {
	// Of is the revision that was copied.
	Of txnlog.Zxid `json:"of"`
	// End is the last record of the seeding. Those since Of leave the tree's digest as it is.
	End txnlog.Zxid `json:"end"`
}

// Seed fills an empty directory from a snapshot, and empties the node at blank if
// there is one. The data appears in one step, and is the same for every founder.
func (d Dir) Seed(ctx context.Context, seed store.Seed, label Label, list ensemble.Config, blank string) error {
	if err := d.clear(ctx); err != nil {
		return err
	}
	stage := Dir(d.path(seedDir))
	defer os.RemoveAll(string(stage))
	old, err := snapshot.Unpack(ctx, seed.Snapshot, string(stage))
	if err != nil {
		return err
	}
	epoch := old.Revision.Epoch() + 1
	if !seed.Exact {
		epoch = max(old.Revision, txnlog.Zxid(seed.Seen)).Epoch() + epochLeap
	}
	if epoch >= math.MaxInt32 {
		return fmt.Errorf("the new ensemble would need epoch %d, which is more than a zxid holds", epoch)
	}
	start := txnlog.Zxid(epoch) << 32
	if seed.Moved {
		old.Sessions = nil // they live on, and expire as usual if their clients do not return
	}
	log, end := takeOver(old, start, seed.Exact, blank)
	// Each log ends an epoch, so the next would follow on from any part of it.
	label.EpochEnds = []txnlog.Zxid{old.Revision, end}
	if seed.Exact {
		label.Copy = Copy{Of: old.Revision, End: end}
	}
	err = cmp.Or(
		replace(stage.store(txnlog.LogName(start+1)), string(log)),
		replace(stage.store(currentEpochFile), strconv.FormatInt(epoch, 10)),
		replace(stage.store(acceptedEpochFile), strconv.FormatInt(epoch, 10)),
		stage.writeLabel(label), d.writeList(list), os.Remove(d.store()), ctx.Err(),
	)
	if err != nil {
		return err
	}
	return cmp.Or(os.Rename(stage.store(), d.store()), syncPath(string(d)))
}

// takeOver returns a log of an epoch that no leader has had. It ends the old
// sessions, or keeps an exact copy's from ever expiring and taking their nodes along.
func takeOver(old snapshot.Unpacked, at txnlog.Zxid, exact bool, blank string) (log []byte, end txnlog.Zxid) {
	log = []byte(txnlog.LogHeader)
	add := func(session txnlog.Session, op txnlog.Op, body []byte) {
		at++
		log = txnlog.NewRecord(session, at, old.Time, op, body).AppendTo(log)
	}
	// Deleting the node would change its parent, which the digest covers.
	add(0, txnlog.OpSetData, binary.BigEndian.AppendUint32(txnlog.AppendText(txnlog.AppendText(nil, blank), "{}"), 0))
	for _, session := range old.Sessions {
		if exact {
			add(session, txnlog.OpCreateSession, binary.BigEndian.AppendUint32(nil, math.MaxInt32))
		} else {
			add(session, txnlog.OpCloseSession, nil)
		}
	}
	return log, at
}
