package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// digestInterval is how many transactions lie between those after which a server remembers its tree's digest.
const digestInterval = 128

var _ store.Hasher = (*process)(nil)

// Hash implements store.Hasher with the digests that each server keeps of its own tree.
// A tree goes wrong as it is loaded or synced, so a recent digest is one made since then.
func (p *process) Hash(ctx context.Context, at member.Revision) (member.Fingerprint, error) {
	s, err := p.serving()
	if err == nil {
		err = s.promptly(ctx, s.catchUp)
	}
	if err == nil && at == 0 && s.applied()/digestInterval == s.began/digestInterval {
		err = s.reachDigest(ctx)
	}
	if err != nil {
		return member.Fingerprint{}, err
	}
	answer, err := p.driver.say(ctx, "hash")
	if err != nil {
		return member.Fingerprint{}, err
	}
	var found member.Fingerprint
	for _, digest := range readDigests(answer) {
		if digest.Revision == at || at == 0 && digest.Revision >= member.Revision(s.began) {
			found = digest
		}
	}
	if found.Revision == 0 {
		return found, fmt.Errorf("%w: ZooKeeper has no digest to compare", errors.ErrUnsupported)
	}
	if found.Sum == "0" { // digest.enabled is off
		found.Sum = ""
	}
	return found, nil
}

// reachDigest commits nothing, as often as it takes.
func (s *session) reachDigest(ctx context.Context) error {
	var commits errgroup.Group
	commits.SetLimit(16)
	for range digestInterval - s.applied()%digestInterval {
		commits.Go(func() error { return s.commit(ctx) })
	}
	return commits.Wait()
}

// readDigests passes over any line but a zxid in hexadecimal, a colon and a number.
func readDigests(answer string) (digests []member.Fingerprint) {
	for line := range strings.Lines(answer) {
		zxid, sum, _ := strings.Cut(strings.TrimSpace(line), ": ")
		at, zxidErr := strconv.ParseUint(zxid, 16, 64)
		if _, sumErr := strconv.ParseInt(sum, 10, 64); zxidErr == nil && sumErr == nil && strings.HasSuffix(line, "\n") {
			digests = append(digests, member.Fingerprint{Revision: member.Revision(at), Sum: sum})
		}
	}
	return digests
}
