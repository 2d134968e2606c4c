package disk

import (
	"errors"
	"testing"

	"github.com/quorate-dev/quorate/internal/member"
)

// admission is a row of a table. It wants "act", "done", "not now" or "never".
type admission struct {
	report *member.Report
	cmd    member.Command
	want   string
}

func checkAdmissions(t *testing.T, marks member.Marks, tests map[string]admission) {
	t.Helper()
	for name, tt := range tests {
		act, err := Admit(config, tt.report, marks, tt.cmd)
		got := "done"
		switch {
		case act:
			got = "act"
		case errors.Is(err, member.ErrNotNow):
			got = "not now"
		case err != nil:
			got = "never"
		}
		if got != tt.want || act && err != nil {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tt.want)
		}
	}
}

func on(state member.DiskState, of member.Incarnation, m member.ID) *member.Report {
	return &member.Report{Seat: "main-0", Incarnation: "one", Disk: member.Disk{ID: "old", State: state, Incarnation: of, Member: m}}
}

func running(inQuorum bool, members member.List) *member.Report {
	r := on(member.InUse, "one", "a")
	r.Store = &member.Status{Member: "a", InQuorum: inQuorum, Members: members}
	return r
}

func edited(cmd member.Command, edit func(*member.Command)) member.Command { return *with(cmd, edit) }

func TestAdmitStart(t *testing.T) {
	empty := on(member.Empty, "", "")
	checkAdmissions(t, member.Marks{"b": 5}, map[string]admission{
		"found":                  {empty, found, "act"},
		"join":                   {empty, join, "act"},
		"found again":            {on(member.InUse, "one", "a"), found, "done"},
		"join again":             {on(member.InUse, "one", "a"), join, "done"},
		"join as another member": {on(member.InUse, "one", "z"), join, "not now"},
		"another incarnation":    {empty, edited(found, func(c *member.Command) { c.Incarnation = "two" }), "not now"},
		"another disk":           {empty, edited(found, func(c *member.Command) { c.Disk = "wiped" }), "not now"},
		"no disk yet":            {&member.Report{}, edited(found, func(c *member.Command) { c.Disk = "" }), "not now"},
		"damaged":                {on(member.Damaged, "one", "a"), join, "not now"},
		"foreign":                {on(member.Foreign, "zero", "a"), found, "not now"},
		"unreadable":             {on(member.Unreadable, "one", ""), found, "not now"},
		"stopping":               {with(*empty, func(r *member.Report) { r.Stopping = true }), found, "not now"},
		"not a founder":          {empty, edited(found, func(c *member.Command) { c.Members = founders[1:] }), "never"},
		"another seat's member":  {empty, edited(join, func(c *member.Command) { c.Member = withUs[1] }), "never"},
		"join as a voter":        {empty, edited(join, func(c *member.Command) { c.Members = member.List{{ID: "a", Host: "h0"}} }), "never"},
		"an unknown verb":        {empty, edited(found, func(c *member.Command) { c.Verb = "dance" }), "never"},
	})
	checkAdmissions(t, member.Marks{"a": 5}, map[string]admission{
		"join as a member that has run before": {empty, join, "not now"},
	})
}

func TestAdmitSetAside(t *testing.T) {
	aside := func(disk member.DiskID, abandoned member.Incarnation) member.Command {
		return member.Command{Verb: member.SetAside, Incarnation: "one", Disk: disk, Abandoned: abandoned}
	}
	checkAdmissions(t, nil, map[string]admission{
		"damaged":                    {on(member.Damaged, "one", "a"), aside("old", ""), "act"},
		"stopped":                    {on(member.InUse, "one", "a"), aside("old", ""), "act"},
		"running without quorum":     {running(false, nil), aside("old", ""), "act"},
		"serving":                    {running(true, nil), aside("old", ""), "not now"},
		"again":                      {on(member.Empty, "", ""), aside("former", ""), "done"},
		"again, after a new member":  {on(member.InUse, "one", "a"), aside("former", ""), "not now"},
		"unreadable":                 {on(member.Unreadable, "one", "a"), aside("old", ""), "not now"},
		"foreign":                    {on(member.Foreign, "zero", "a"), aside("old", ""), "not now"},
		"abandoned":                  {on(member.Foreign, "zero", "a"), aside("old", "zero"), "act"},
		"not the one abandoned":      {on(member.Foreign, "other", "a"), aside("old", "zero"), "not now"},
		"of no known incarnation":    {on(member.Foreign, "", "a"), aside("old", ""), "not now"},
		"our own is never abandoned": {on(member.Foreign, "one", "b"), aside("old", "one"), "not now"},
	})
}

func TestAdmitChange(t *testing.T) {
	a, b := member.Member{ID: "a", Host: "h0"}, member.Member{ID: "b", Host: "h1"}
	c := member.Member{ID: "c", Host: "h2", Learner: true}
	change := func(verb member.Verb, m member.Member, list ...member.Member) member.Command {
		return member.Command{Verb: verb, Incarnation: "one", Disk: "old", Member: m, Members: list}
	}
	serving := running(true, member.List{a, b, c})
	checkAdmissions(t, nil, map[string]admission{
		"promote":                {serving, change(member.Promote, c, b, a, c), "act"},
		"learners do not matter": {serving, change(member.AddLearner, c, a, b), "act"},
		"fewer voters":           {serving, change(member.Remove, b, a), "not now"},
		"as many, but others":    {serving, change(member.Remove, b, b, member.Member{ID: "z"}), "not now"},
		"no list":                {serving, change(member.Remove, b), "not now"},
		"no quorum":              {running(false, member.List{a, b}), change(member.Remove, b, a, b), "not now"},
		"no store":               {on(member.InUse, "one", "a"), change(member.Remove, b, a, b), "not now"},
		"hand over":              {serving, change(member.HandOver, b, a, b), "act"},
		"hand over to a learner": {serving, change(member.HandOver, c, a, b), "not now"},
		"remove nobody":          {serving, change(member.Remove, member.Member{}, a, b), "never"},
		"add nowhere":            {serving, change(member.AddLearner, member.Member{}, a, b), "never"},
	})
}
