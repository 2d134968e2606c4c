package zookeeper

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/ensemble"
)

func TestTheFirstFormatOfTheRosterIsRead(t *testing.T) {
	config, err := ensemble.Parse("server.1=a:2888:3888:participant\nserver.12=[::1]:2888:3888:observer;0.0.0.0:2181\n" +
		"server.4=b:2888:3888:participant\nversion=100000007")
	must(t, err)
	m := membership{config: config}
	must(t, json.Unmarshal([]byte(`{"format":1,"last":6,"learners":[
		{"id":4,"host":"b","started":true},{"id":5,"host":"c","started":true},{"id":6,"host":"d"}]}`), &m.roster))
	want := member.List{
		{ID: "1", Host: "a", Started: true},
		{ID: "12", Host: "::1", Address: "[::1]:2888:3888:observer;0.0.0.0:2181", Learner: true, Started: true},
		{ID: "4", Host: "b", Started: true},
		{ID: "5", Host: "c", Learner: true, Started: true},
		{ID: "6", Host: "d", Learner: true},
	}
	if diff := cmp.Diff(want, m.list()); diff != "" || config.Version != 0x100000007 {
		t.Errorf("got version %x and the list (-want +got):\n%s", config.Version, diff)
	}
}

func TestServerIDsGoRound(t *testing.T) {
	config := ensemble.Config{}.With(ensemble.Voter(1, "a")).With(ensemble.Voter(3, "b"))
	for last, want := range map[ensemble.ID]ensemble.ID{0: 4, 7: 8, 253: 254, 254: 2, 2: 4} {
		if got, err := (membership{config: config, roster: roster{Last: last}}).nextID(); got != want || err != nil {
			t.Errorf("after %d comes %d, %v; want %d", last, got, err, want)
		}
	}
}
