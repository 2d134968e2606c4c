package datadir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/quorate-dev/quorate/internal/store/etcd/wal"
)

// The driver's tests cover what real etcd can be made to leave behind. These are
// the states that only a crash at one instant does.
func TestVerdicts(t *testing.T) {
	open := func(term, vote, end uint64) wal.Log {
		return wal.Log{Exists: true, Open: true, Term: term, Vote: vote, End: end}
	}
	applied := func(index uint64) database { return database{exists: true, applied: index} }
	const empty, sound, damaged = "empty", "sound", "damaged"
	for name, test := range map[string]struct {
		log  wal.Log
		db   database
		want string
	}{
		"database half made":               {wal.Log{}, database{exists: true, damage: "x", newborn: true}, empty},
		"database made, log not yet":       {wal.Log{}, applied(0), empty},
		"founders applied, not yet logged": {open(0, 0, 0), applied(3), empty},
		"learner has heard of a term":      {open(2, 0, 0), applied(0), empty},
		"learner applied, not yet logged":  {open(2, 0, 0), applied(500), empty},
		"voted and nothing else":           {open(2, 7, 0), applied(0), sound},
		"follower applied, not yet logged": {open(2, 0, 100), applied(120), sound},
		"log cut behind the database":      {wal.Log{Exists: true, End: 100}, applied(120), damaged},
		"log cut to its header":            {wal.Log{Exists: true}, applied(3), damaged},
		"log gone, database ruined":        {wal.Log{}, database{exists: true, damage: "x"}, damaged},
	} {
		got := sound
		if neverRan(test.log, test.db) {
			got = empty
		} else if damage(test.log, test.db) != "" {
			got = damaged
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAMissingDirectoryIsEmptyAndStaysMissing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	if got, err := Dir(dir).Inspect(t.Context()); err != nil || !got.Empty {
		t.Errorf("Inspect() = %+v, %v; want it empty", got, err)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("afterwards Stat = %v, want the directory missing", err)
	}
}

// A link to itself cannot be opened even by root, unlike a file without permissions.
func TestWhatCannotBeReadIsAnError(t *testing.T) {
	const segment = "member/wal/0000000000000000-0000000000000000.wal"
	for _, name := range []string{"member", "member/wal", segment, "member/snap", "member/snap/db"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.Symlink(path, path))
		if got, err := Dir(dir).Inspect(t.Context()); err == nil {
			t.Errorf("with %s unreadable, Inspect() = %+v, want an error", name, got)
		}
		if err := Dir(dir).Clear(t.Context()); err == nil {
			t.Errorf("with %s unreadable, Clear succeeded", name)
		}
	}
}

func TestADatabaseInUseIsAnError(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, os.MkdirAll(filepath.Dir(dir.Database()), 0o700))
	db, err := bolt.Open(dir.Database(), 0o600, nil)
	must(t, err)
	defer db.Close()
	if got, err := dir.Inspect(t.Context()); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("Inspect() = %+v, %v; want an error that says it is in use", got, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
