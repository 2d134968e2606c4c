package wal

import (
	"context"
)

// maxHole is the longest run of zeros that is searched for later records. The
// rest of a preallocated segment is zeros too, and reading all of it would slow
// every start.
const maxHole = 8 << 20

// syncedBeyond reports whether etcd went on to complete a write after the place
// where r has stopped, which proves that the place was once sound.
//
// Sound records after a hole prove nothing by themselves, because a power cut
// may keep the later sectors of one write and lose the earlier. But a write holds
// entries and then a state, and is synced before the next one begins. So an
// entry that follows an entry and a state belongs to a later write.
func syncedBeyond(ctx context.Context, r *reader) (bool, error) {
	for from := r.at + word; from < r.size && ctx.Err() == nil; from = r.at + word {
		r.seek(from)
		if found, err := r.skipToRecord(); err != nil || !found {
			return false, err
		}
		if proof, err := r.spansTwoWrites(); err != nil || proof {
			return proof, err
		}
	}
	return false, ctx.Err()
}

// skipToRecord moves past the next thing that looks like a record, and takes its
// checksum on trust: the records after it will verify only if it was one.
func (r *reader) skipToRecord() (bool, error) {
	for hole := 0; r.size-r.at >= word && hole < maxHole; {
		ahead, err := r.buf.Peek(int(min(sector, r.size-r.at)))
		if err != nil {
			return false, err
		}
		skip := zeros(ahead)
		hole += skip
		if skip == 0 {
			rec, _, _, padded, err := r.peek()
			if err == nil {
				r.sum = rec.sum
				r.at += word + padded
				_, err := r.buf.Discard(int(word + padded))
				return err == nil, err
			}
			if !isFault(err) {
				return false, err
			}
			skip, hole = word, 0
		}
		_, _ = r.buf.Discard(skip) // buffered, so it cannot fail
		r.at += int64(skip)
	}
	return false, nil
}

func (r *reader) spansTwoWrites() (bool, error) {
	for awaited := []uint64{entryRecord, stateRecord, entryRecord}; len(awaited) > 0; {
		rec, err := r.next()
		switch {
		case isFault(err):
			return false, nil
		case err != nil:
			return false, err
		case rec.kind == awaited[0]:
			awaited = awaited[1:]
		}
	}
	return true, nil
}
