package datadir

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/txnlog"
)

func TestTheFirstFormatOfTheLabelIsRead(t *testing.T) {
	dir := Dir(t.TempDir())
	const text = `{"format":1,"ensemble":"k3x9f2","server":7,"damage":"a hole","epochEnds":[4294967301],"later":"ignored"}`
	if err := os.MkdirAll(dir.store(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir.store(labelFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := dir.Label()
	want := Label{Format: 1, Ensemble: "k3x9f2", Server: 7, Damage: "a hole", EpochEnds: []txnlog.Zxid{0x100000005}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("got %v and (-want +got):\n%s", err, diff)
	}
}

func TestAFailureToWriteReadsTheSameEachTime(t *testing.T) {
	path := Dir(t.TempDir()).path("missing", "myid")
	first, second := replace(path, "1"), replace(path, "1")
	if first == nil || second == nil || first.Error() != second.Error() {
		t.Errorf("got %v, then %v, want one error twice", first, second)
	}
}
