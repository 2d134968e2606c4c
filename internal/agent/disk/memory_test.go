package disk

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/member"
)

func TestMemory(t *testing.T) {
	ab, bc := member.List{{ID: "a"}, {ID: "b"}}, member.List{{ID: "b"}, {ID: "c"}}
	hear := func(from member.Incarnation, marks member.Marks) func(*Memory) {
		return func(m *Memory) { m.Hear(member.Gossip{Incarnation: from, Marks: marks}, member.Member{ID: "self"}) }
	}
	observe := func(status member.Status) func(*Memory) { return func(m *Memory) { m.Observe(status) } }
	recall := func(saved Memory) func(*Memory) { return func(m *Memory) { m.Recall(saved) } }
	tests := map[string]struct {
		peers     member.List
		event     func(*Memory)
		wantMarks member.Marks
		wantPeers member.List
	}{
		"marks only rise":          {ab, hear("one", member.Marks{"a": 4, "b": 6}), member.Marks{"a": 5, "b": 6}, ab},
		"another incarnation's":    {ab, hear("zero", member.Marks{"a": 9}), member.Marks{"a": 5}, ab},
		"unlisted, unless our own": {ab, hear("one", member.Marks{"gone": 9, "self": 8}), member.Marks{"a": 5, "self": 8}, ab},
		"no list yet":              {nil, hear("one", member.Marks{"c": 9}), member.Marks{"a": 5, "c": 9}, nil},
		"founders have no IDs":     {founders, hear("one", member.Marks{"c": 9}), member.Marks{"a": 5, "c": 9}, founders},
		"a quorum's list prunes": {
			ab, observe(member.Status{Member: "b", InQuorum: true, Members: bc, Position: 9, Durable: 7}), member.Marks{"b": 7}, bc,
		},
		"any other list may be old": {ab, observe(member.Status{Member: "b", Members: bc}), member.Marks{"a": 5}, ab},
		"but beats having none":     {nil, observe(member.Status{Member: "b", Members: bc}), member.Marks{"a": 5}, bc},
		"an older file":             {ab, recall(Memory{Incarnation: "one", Marks: member.Marks{"a": 2, "b": 2}, Peers: bc}), member.Marks{"a": 5, "b": 2}, ab},
		"a file at start":           {nil, recall(Memory{Incarnation: "one", Marks: member.Marks{"a": 7}, Peers: bc}), member.Marks{"a": 7}, bc},
		"another cluster's file":    {nil, recall(Memory{Incarnation: "zero", Marks: member.Marks{"a": 7}, Peers: bc}), member.Marks{"a": 5}, nil},
	}
	for name, tt := range tests {
		got := Memory{Incarnation: "one", Marks: member.Marks{"a": 5}, Peers: tt.peers}
		tt.event(&got)
		if diff := cmp.Diff(Memory{Incarnation: "one", Marks: tt.wantMarks, Peers: tt.wantPeers, PeersAt: got.PeersAt}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestOnlyALaterTenantSupplantsAMember(t *testing.T) {
	m := Memory{Incarnation: "one"}
	hear := func(id member.ID, at member.Position) {
		peer := Memory{Incarnation: "one"}
		peer.Observe(member.Status{Member: "peer", InQuorum: true, Durable: at, Members: member.List{{ID: id, Host: "here"}}})
		m.Hear(peer.Gossip(), member.Member{ID: "self", Host: "here"})
	}
	for _, tt := range []struct {
		id   member.ID
		at   member.Position
		want bool
	}{{"predecessor", 10, false}, {"self", 20, false}, {"successor", 30, true}, {"self", 25, true}} {
		hear(tt.id, tt.at)
		if got := m.Tenant.Supplants("self", 10); (got != "") != tt.want {
			t.Errorf("after hearing of %s at %d: got %q, want evidence = %t", tt.id, tt.at, got, tt.want)
		}
	}
}
