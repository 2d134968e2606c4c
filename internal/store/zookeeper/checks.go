package zookeeper

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// oldestTaken is the first series with a list of servers that can be read, and the protocol of today's peers.
const oldestTaken member.Series = "3.6"

func (v *visit) Check(ctx context.Context, seen member.Survey) member.Findings {
	for _, pod := range seen.Pods {
		switch runs := member.SeriesOf(pod.Version); {
		case runs.Before(oldestTaken):
			return member.Findings{Obstacle: fmt.Sprintf("it runs ZooKeeper %s; upgrade it to %s or later first", pod.Version, oldestTaken)}
		case member.SeriesOf(v.driver.Version).Before(runs):
			return member.Findings{Obstacle: fmt.Sprintf("it runs ZooKeeper %s; set spec.version to a release of %s", pod.Version, runs)}
		}
	}
	if seen.Status.Leader == "" {
		return member.Findings{Obstacle: "none of its pods leads; wait for its election"}
	}
	v.pods[v.leader.Load()].measure(ctx)
	if obstacle := v.checkPeers(ctx, seen.Status); obstacle != "" {
		return member.Findings{Obstacle: obstacle}
	}
	return v.checkReconfiguration(ctx)
}

// checkReconfiguration asks for a change to a version of the list that there cannot be.
func (v *visit) checkReconfiguration(ctx context.Context) member.Findings {
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	s, err := v.pods[v.leader.Load()].open(ctx)
	if err == nil {
		err = s.attempt(ctx, func(ctx context.Context, s *session, m membership) error {
			m.config.Version = math.MaxInt64
			return s.reconfigure(ctx, m.config)
		})
	}
	switch {
	case errors.Is(err, zk.ErrReconfigDisabled):
		return member.Findings{Unjoinable: "it runs without reconfigEnabled=true"}
	case err == nil, errors.Is(err, zk.ErrBadVersion), errors.Is(err, zk.ErrNoAuth):
		return member.Findings{}
	}
	return member.Findings{Obstacle: "it does not say whether it can be reconfigured: " + store.Cause(err)}
}

// checkPeers dials every election port, and shakes hands with the leader alone, which takes that for a follower that gave up.
func (v *visit) checkPeers(ctx context.Context, s *member.Status) (obstacle string) {
	for _, m := range s.Members {
		if m.Learner {
			continue
		}
		quorum, election := peerAddresses(m)
		if net.ParseIP(m.Host).IsUnspecified() {
			return fmt.Sprintf("server %s is listed at %s, where no other pod can reach it; list it by its name", m.ID, m.Host)
		}
		conn, err := (&net.Dialer{Timeout: answerTime}).DialContext(ctx, "tcp", election)
		if err != nil {
			return store.PeerObstacle(election, err, v.old)
		}
		if _ = conn.Close(); m.ID != s.Leader {
			continue
		}
		switch greeting, err := store.Greet(ctx, quorum); {
		case err != nil:
			return store.PeerObstacle(quorum, err, v.old)
		case greeting.Mode != member.Disabled && !v.old.PeerCA:
			return "its peers use TLS; put their CA, with its key, in spec.bootstrap.fromCluster.peerCASecret"
		case greeting.Mode == member.Disabled && v.old.PeerCA:
			return quorum + " speaks plain text; remove spec.bootstrap.fromCluster.peerCASecret"
		case v.old.PeerCA:
			if err := v.shakeHands(ctx, quorum); err != nil {
				return store.PeerObstacle(quorum, err, v.old) + ", as with ssl.quorum.hostnameVerification=false"
			}
		}
	}
	return ""
}

// shakeHands shows a new member's certificate. Under TLS 1.3 a refusal comes only afterwards.
func (v *visit) shakeHands(ctx context.Context, address string) error {
	config := v.driver.NamelessTLS(member.PeerCAFile, member.PeerCertFile, member.PeerKeyFile)
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: answerTime}, Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(quorumTime))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}

func peerAddresses(m member.Member) (quorum, election string) {
	first, _, _ := strings.Cut(serverOf(0, m).Address, "|")
	first, _, _ = strings.Cut(first, ";")
	ports := append(strings.Split(first[strings.Index(first, m.Host)+len(m.Host):], ":"), "", "")
	return net.JoinHostPort(m.Host, ports[1]), net.JoinHostPort(m.Host, ports[2])
}
