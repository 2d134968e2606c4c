package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/datadir"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
)

const (
	peerTime  = 800 * time.Millisecond
	maxAnswer = 1 << 20
)

// peers asks questions on peer ports, which answer without a quorum, without a
// login, and on a learner too.
type peers struct {
	transport *http.Transport
}

// hostKey carries the name to verify, which for our own etcd is not the one dialled.
type hostKey struct{}

func (d *driver) newPeers() *peers {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _ := ctx.Value(hostKey{}).(string)
		config, err := d.TLSConfig(host, member.PeerCAFile, member.PeerClientCertFile, member.PeerClientKeyFile)
		if err != nil {
			return nil, err
		}
		// The transport lets a dial outlive its request.
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: peerTime}, Config: config}
		return dialer.DialContext(ctx, network, address)
	}
	plain := &net.Dialer{Timeout: peerTime}
	return &peers{transport: &http.Transport{DialContext: plain.DialContext, DialTLSContext: dial, IdleConnTimeout: 2 * time.Second, DisableCompression: true}}
}

func (d *driver) localPeer() string { return "https://" + d.Local(settings.PeerPort) }

func (p *peers) close() { p.transport.CloseIdleConnections() }

// get takes an address with its scheme.
func (p *peers) get(ctx context.Context, host, address, path string, into any) (http.Header, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, hostKey{}, host), peerTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("ask %s: %w", address, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("ask %s: %s", address, response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return nil, fmt.Errorf("ask %s: %w", address, err)
	}
	return response.Header, nil
}

// roster is one member's own idea of its cluster.
type roster struct {
	clusterID string
	members   member.List
}

func (p *peers) roster(ctx context.Context, host, address string) (roster, error) {
	var entries []struct {
		ID         uint64   `json:"id"`
		PeerURLs   []string `json:"peerURLs"`
		ClientURLs []string `json:"clientURLs"`
		IsLearner  bool     `json:"isLearner"`
	}
	header, err := p.get(ctx, host, address, "/members", &entries)
	if err != nil {
		return roster{}, err
	}
	r := roster{clusterID: header.Get("X-Etcd-Cluster-ID")}
	for _, e := range entries {
		r.members = append(r.members, newMember(e.ID, e.PeerURLs, e.ClientURLs, e.IsLearner))
	}
	sortByID(r.members)
	return r, nil
}

// newMember goes by client URLs to tell who has started, because a founder has a
// name before it does.
func newMember(id uint64, peerURLs, clientURLs []string, learner bool) member.Member {
	m := member.Member{ID: datadir.ID(id), Learner: learner, Started: len(clientURLs) > 0}
	if len(peerURLs) > 0 {
		if u, err := url.Parse(peerURLs[0]); err == nil {
			m.Host = u.Hostname()
		}
	}
	if urls := strings.Join(peerURLs, ","); urls != peerURL(m.Host) {
		m.Address = urls
	}
	return m
}

func sortByID(list member.List) {
	slices.SortFunc(list, func(a, b member.Member) int { return cmp.Compare(a.ID, b.ID) })
}
