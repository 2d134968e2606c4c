package disk

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

var (
	config = member.Config{Cluster: "shop/main", Incarnation: "one", Seat: "main-0", Host: "h0"}

	blank = Blank(config, "old")
	fresh = Blank(config, "new")
	used  = blank.Claim("a").Learn("a", "c1").Upheld()

	nothing = store.Data{Empty: true}
	intact  = store.Data{ClusterID: "c1", Member: "a", Position: 100}

	learner  = member.Member{ID: "a", Host: "h0", Learner: true}
	founders = member.List{{Host: "h0"}, {Host: "h1"}}
	withUs   = member.List{learner, {ID: "b", Host: "h1"}}
	found    = member.Command{Verb: member.Found, Incarnation: "one", Disk: "old", Members: founders}
	join     = member.Command{Verb: member.Join, Incarnation: "one", Disk: "old", Member: learner, Members: withUs}
)

func with[T any](value T, edit func(*T)) *T {
	edit(&value)
	return &value
}

// judgement is a row of a table: its Disk's Detail is a part of the real one.
type judgement struct {
	facts Facts
	want  Verdict
}

func checkJudgements(t *testing.T, tests map[string]judgement) {
	t.Helper()
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tt.facts.Config, tt.facts.Fresh = config, "new"
			got := Judge(tt.facts)
			if part := tt.want.Disk.Detail; part != "" && strings.Contains(got.Disk.Detail, part) {
				got.Disk.Detail = part
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestJudgeWithoutData(t *testing.T) {
	same := Verdict{Disk: member.Disk{ID: "old", State: member.Empty}, Identity: &blank}
	renamed := Verdict{Disk: member.Disk{ID: "new", State: member.Empty}, Identity: &fresh}
	checkJudgements(t, map[string]judgement{
		"a new volume":             {Facts{Data: nothing}, renamed},
		"seen before":              {Facts{Data: nothing, Identity: &blank}, same},
		"only its file vanished":   {Facts{Data: nothing, Known: &blank}, same},
		"used":                     {Facts{Data: nothing, Identity: &used}, renamed},
		"used, and all wiped":      {Facts{Data: nothing, Known: &used}, renamed},
		"a founder that never ran": {Facts{Data: nothing, Identity: new(blank.Claim(""))}, renamed},
		"the store's last words and its marks are about data that is gone": {
			Facts{Data: nothing, Identity: &used, Marks: member.Marks{"a": 9}, Last: Outcome{Damage: "no log"}}, renamed,
		},
		"cloned from another seat": {Facts{Data: nothing, Identity: with(blank, func(id *Identity) { id.Seat = "main-1" })}, renamed},
		"of another incarnation":   {Facts{Data: nothing, Identity: with(blank, func(id *Identity) { id.Incarnation = "zero" })}, renamed},
		"a stray directory on a new volume": {
			Facts{Data: nothing, Stray: "member"}, Verdict{Disk: member.Disk{State: member.Foreign, Detail: `"member"`}},
		},
		"a stray directory on ours": {Facts{Data: nothing, Identity: &blank, Stray: "copy"}, same},
		"what another kind of store has left": {
			Facts{Data: nothing, Files: true}, Verdict{Disk: member.Disk{State: member.Foreign, Detail: "not this cluster's"}},
		},
		"what an abandoned first start has left": {
			Facts{Data: nothing, Files: true, Identity: with(used, func(id *Identity) { id.Incarnation = "zero" })}, renamed,
		},
		"an order to found": {
			Facts{Data: nothing, Identity: &blank, Last: Outcome{Order: &found}},
			Verdict{
				Disk:     member.Disk{ID: "old", State: member.InUse, Incarnation: "one"},
				Identity: &blank, Start: &store.Start{Mode: store.Found, Members: founders},
			},
		},
		"a refused join is unmarked and retried": {
			Facts{Data: nothing, Identity: new(blank.Claim("a")), Last: Outcome{Order: &join}},
			Verdict{
				Disk:     member.Disk{ID: "old", State: member.InUse, Incarnation: "one", Member: "a", Copy: true},
				Identity: &blank, Start: &store.Start{Mode: store.Join, Members: withUs, Self: "a"},
			},
		},
		"an order for another disk": {
			Facts{Data: nothing, Identity: with(used, func(id *Identity) { id.Disk = "swapped" }), Last: Outcome{Order: &found}}, renamed,
		},
	})
}

func TestJudgeOurData(t *testing.T) {
	resume := Verdict{Disk: used.disk(member.InUse, ""), Identity: &used, Start: &store.Start{Mode: store.Resume}}
	damaged := func(detail string) Verdict { return Verdict{Disk: used.disk(member.Damaged, detail), Identity: &used} }
	checkJudgements(t, map[string]judgement{
		"intact":                    {Facts{Data: intact, Identity: &used}, resume},
		"only its file vanished":    {Facts{Data: intact, Known: &used}, resume},
		"names not yet recorded":    {Facts{Data: intact, Identity: new(blank.Claim(""))}, resume},
		"an order that wrote data":  {Facts{Data: intact, Identity: new(blank.Claim("")), Last: Outcome{Order: &found}}, resume},
		"exactly at its mark":       {Facts{Data: intact, Identity: &used, Marks: member.Marks{"a": 100, "b": 500}}, resume},
		"behind its mark":           {Facts{Data: intact, Identity: &used, Marks: member.Marks{"a": 101}}, damaged("ends at 100, but had reached 101")},
		"behind its acknowledgment": {Facts{Data: intact, Identity: &used, Last: Outcome{Acknowledged: 101}}, damaged("back in time")},
		"damage that hides names":   {Facts{Data: store.Data{Damage: "bad checksum"}, Identity: &used}, damaged("bad checksum")},
		"damage outranks emptiness": {Facts{Data: store.Data{Empty: true, Damage: "no log"}, Identity: &used}, damaged("no log")},
		"the store's last words":    {Facts{Data: intact, Identity: &used, Last: Outcome{Damage: "bad page"}}, damaged("bad page")},
	})
}

func TestJudgeLeavesAlone(t *testing.T) {
	foreign := func(disk member.DiskID, of member.Incarnation, m member.ID, detail string) Verdict {
		return Verdict{Disk: member.Disk{ID: disk, State: member.Foreign, Incarnation: of, Member: m, Detail: detail}}
	}
	earlier := with(used, func(id *Identity) { id.Incarnation = "zero" })
	otherCluster := *with(intact, func(d *store.Data) { d.ClusterID = "c2" })
	failure := errors.New("input/output error")
	checkJudgements(t, map[string]judgement{
		"no identity":            {Facts{Data: intact}, foreign("", "", "a", "no valid quorate-disk.json")},
		"no identity, damaged":   {Facts{Data: store.Data{Damage: "x"}}, foreign("", "", "", "no valid")},
		"data on an unused disk": {Facts{Data: intact, Identity: &blank}, foreign("old", "", "a", "no store was ever started")},
		"data put under an order": {
			Facts{Data: intact, Identity: &blank, Last: Outcome{Order: &join}}, foreign("old", "", "a", "no store was ever started"),
		},
		"another incarnation":          {Facts{Data: intact, Identity: earlier}, foreign("old", "zero", "a", "incarnation zero")},
		"the file outranks the memory": {Facts{Data: intact, Identity: earlier, Known: &used}, foreign("old", "zero", "a", "incarnation zero")},
		"another incarnation, damaged": {Facts{Data: store.Data{Damage: "x"}, Identity: earlier}, foreign("old", "zero", "a", "incarnation zero")},
		"another seat": {
			Facts{Data: intact, Identity: with(used, func(id *Identity) { id.Seat = "main-1" })}, foreign("old", "one", "a", "seat main-1"),
		},
		"another member": {
			Facts{Data: *with(intact, func(d *store.Data) { d.Member = "b" }), Identity: &used}, foreign("old", "", "b", "member b, not a"),
		},
		"another store":                    {Facts{Data: otherCluster, Identity: &used}, foreign("old", "", "a", "c2, not c1")},
		"another store, and no file":       {Facts{Data: otherCluster, Known: &used}, foreign("old", "", "a", "c2, not c1")},
		"not what its own identity claims": {Facts{Data: otherCluster, Identity: earlier}, foreign("old", "", "a", "c2, not c1")},
		"an error is not emptiness": {
			Facts{Data: nothing, Err: failure}, Verdict{Disk: member.Disk{State: member.Unreadable, Detail: "input/output"}},
		},
		"an error is not damage": {
			Facts{Data: store.Data{Damage: "x"}, Identity: &used, Err: failure}, Verdict{Disk: used.disk(member.Unreadable, "input/output")},
		},
	})
}

func TestInterpret(t *testing.T) {
	problem := func(cause member.Cause) member.Problem { return member.Problem{Cause: cause, Detail: "words"} }
	refused := store.Exit{Problem: problem(member.BadSettings), Refused: true}
	tests := map[string]struct {
		exit     store.Exit
		answered bool
		want     Outcome
	}{
		"a refusal keeps the order":   {refused, false, Outcome{Order: &found}},
		"unless the store had served": {refused, true, Outcome{}},
		"a kill spends the order":     {store.Exit{Problem: problem(member.Killed)}, false, Outcome{}},
		"evidence is passed on": {
			store.Exit{Problem: problem(member.Crashed), Damage: "bad page", Acknowledged: 7}, true, Outcome{Damage: "bad page", Acknowledged: 7},
		},
		"a full volume is no damage":        {store.Exit{Problem: problem(member.VolumeFull), Damage: "short write"}, true, Outcome{}},
		"an unreadable volume is no damage": {store.Exit{Problem: problem(member.VolumeUnreadable), Damage: "short read"}, true, Outcome{}},
	}
	for name, tt := range tests {
		tt.want.Problem = &tt.exit.Problem
		if diff := cmp.Diff(tt.want, Interpret(tt.exit, &found, tt.answered)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
