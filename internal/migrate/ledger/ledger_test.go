package ledger_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

type object = map[string]any

func TestOnlyWhatWasReadCountsAsMapped(t *testing.T) {
	l, err := ledger.Open(object{
		"gone":   object{"a": "1", "b": []any{"2"}},
		"partly": object{"read": "1", "unread": "2", "blank": nil},
		"typed":  []any{object{"name": "x", "novel": false}},
		"untold": object{"a.b": "1"},
		"words":  []any{"--flag", "value"},
	})
	if err != nil {
		t.Fatal(err)
	}
	root := l.Root()
	root.At("gone").Omit("why")
	root.Get("gone.a").Part("inner").Map("p")
	root.Get("partly.read").Text()
	root.At("partly").Map("x")
	ledger.Decode[[]struct {
		Name string `json:"name"`
	}](root.At("typed"))
	root.At("typed").Map("y")
	words := root.At("words").Items()
	words[1].Follow(words[0])
	words[0].Omit("both")
	root.Get("absent.below").Map("z")

	want := []ledger.Entry{
		{Field: "gone", Reason: "why"},
		{Field: "partly.blank", Reason: ledger.Empty},
		{Field: "partly.read", To: "x"},
		{Field: "partly.unread", Reason: ledger.Unknown},
		{Field: "typed[x].name", To: "y"},
		{Field: "typed[x].novel", Reason: ledger.Unknown},
		{Field: "untold[a.b]", Reason: ledger.Unknown},
		{Field: "words[0]", Reason: "both"},
		{Field: "words[1]", Reason: "both"},
		{Field: "gone.a(inner)", To: "p"},
	}
	if diff := cmp.Diff(want, l.Entries()); diff != "" || l.Err() != nil {
		t.Errorf("%v %s", l.Err(), diff)
	}
}

func TestTooManyFields(t *testing.T) {
	if _, err := ledger.Open(object{"list": make([]any, ledger.MaxFields)}); err == nil || !strings.Contains(err.Error(), "more than 20000 fields") {
		t.Errorf("got %v, want the limit", err)
	}
}
