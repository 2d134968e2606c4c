package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// A page is limited in keys, so the limit follows the sizes seen to keep it near
	// pageSize. gRPC refuses one of more than 4 MiB.
	pageSize            = 1 << 20
	firstPage, fullPage = 8, 512
	pageTime            = 30 * time.Second
	// maxPrefix bounds the requests that it takes to widen a range again.
	maxPrefix = 128
)

// Fingerprint implements the method of store.Source. etcd's own hash covers history
// too, and so depends on compaction.
func (p *process) Fingerprint(ctx context.Context, at member.Revision) (member.Fingerprint, error) {
	conn, err := p.caughtUp(ctx)
	if err != nil {
		return member.Fingerprint{}, failure(ctx, fingerprinting, err)
	}
	return fingerprint(ctx, conn, at)
}

const fingerprinting = "take a fingerprint"

func fingerprint(ctx context.Context, conn *grpc.ClientConn, at member.Revision) (member.Fingerprint, error) {
	pages := pager{kv: pb.NewKVClient(conn), revision: int64(min(at, math.MaxInt64)), from: edge, limit: firstPage}
	hash := sha256.New()
	var numbers []byte
	for pages.from != nil {
		page, err := pages.next(ctx)
		if at == 0 && isCompacted(err) {
			err = member.NotNow("a compaction has overtaken it")
		}
		if err != nil {
			return member.Fingerprint{}, failure(ctx, fingerprinting, err)
		}
		for _, kv := range page.GetKvs() {
			numbers = numbers[:0]
			for _, n := range []int64{
				int64(len(kv.GetKey())), int64(len(kv.GetValue())), kv.GetCreateRevision(), kv.GetModRevision(), kv.GetVersion(), kv.GetLease(),
			} {
				numbers = binary.BigEndian.AppendUint64(numbers, uint64(n))
			}
			hash.Write(numbers)
			hash.Write(kv.GetKey())
			hash.Write(kv.GetValue())
		}
	}
	return member.Fingerprint{Revision: member.Revision(pages.revision), Sum: hex.EncodeToString(hash.Sum(nil))}, nil
}

// pager reads all keys at one revision.
//
// For each page etcd counts every key up to the end of the range, while writers wait.
// So a range that proves long is narrowed to a prefix, and widened when that runs out.
type pager struct {
	kv pb.KVClient
	// revision, if zero, is set by the first page.
	revision int64
	// from is nil after the last page. The range has the keys that share its first bytes.
	from   []byte
	shared int
	limit  int64
}

func (p *pager) next(ctx context.Context) (*pb.RangeResponse, error) {
	end := prefixEnd(p.from[:p.shared])
	page, err := p.read(ctx, end)
	if err != nil {
		return nil, err
	}
	if p.revision == 0 {
		p.revision = page.GetHeader().GetRevision()
	}
	kvs := page.GetKvs()
	switch {
	case page.GetMore() && len(kvs) > 0:
		first, last := kvs[0].GetKey(), kvs[len(kvs)-1].GetKey()
		p.from = slices.Concat(last, edge)
		for page.GetCount() > 8*fullPage && p.shared < min(len(first), len(last), maxPrefix) && first[p.shared] == last[p.shared] {
			p.shared++
		}
	case bytes.Equal(end, edge):
		p.from = nil
	default:
		p.from, p.shared = end, len(end)-1
	}
	size := 1
	for _, kv := range kvs {
		size += len(kv.GetKey()) + len(kv.GetValue())
	}
	if len(kvs) > 0 {
		p.limit = max(1, min(2*p.limit, fullPage, int64(len(kvs))*pageSize/int64(size)))
	}
	return page, nil
}

func (p *pager) read(ctx context.Context, end []byte) (*pb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTime)
	defer cancel()
	for ; ; p.limit = max(1, p.limit/8) {
		var options []grpc.CallOption
		if p.limit == 1 {
			options = append(options, anySize)
		}
		request := &pb.RangeRequest{Key: p.from, RangeEnd: end, Revision: p.revision, Limit: p.limit, Serializable: true}
		page, err := p.kv.Range(ctx, request, options...)
		if status.Code(err) != codes.ResourceExhausted || p.limit == 1 {
			return page, err
		}
	}
}

// prefixEnd returns the end of the range of the keys that have a prefix.
func prefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return append(slices.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return edge
}
