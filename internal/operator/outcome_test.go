package operator

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

func TestASetbackStallsWhenItNeedsAPersonOrHasLasted(t *testing.T) {
	for name, tc := range map[string]struct {
		setback     error
		first, late progress
		isError     bool
	}{
		"none":            {nil, settled, settled, false},
		"asked to wait":   {member.NotNow("in a moment"), working, stalled, false},
		"a conflict":      {apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("changed")), working, stalled, false},
		"a time-out":      {errors.New("timed out"), working, stalled, true},
		"a quota":         {apierrors.NewForbidden(schema.GroupResource{}, "x", errors.New("quota")), stalled, stalled, true},
		"a name conflict": {obstacleError{Reason: NameConflict, Detail: "taken"}, stalled, stalled, true},
	} {
		p := testPass()
		p.step, p.now = plan.Settled{}, time.Unix(1e9, 0)
		p.setback(tc.setback)
		first := p.outcome()
		p.memory.endPass()
		p.now = p.now.Add(stallAfter)
		late := p.outcome()
		if first.progress != tc.first || late.progress != tc.late || (first.err != nil) != tc.isError {
			t.Errorf("%s: got %+v and then %+v", name, first, late)
		}
		if tc.setback != nil && !strings.Contains(late.Detail, tc.setback.Error()) {
			t.Errorf("%s: %q does not quote the cause", name, late.Detail)
		}
		p.memory.endPass()
		if p.setbacks = nil; p.outcome().progress != settled {
			t.Errorf("%s: it outlasts its cause", name)
		}
	}
}

func TestClippingKeepsTextValid(t *testing.T) {
	for limit := 4; limit < 12; limit++ {
		if got := clip("ééé\xffééé", limit); len(got) > limit || !utf8.ValidString(got) {
			t.Errorf("limit %d: got %q", limit, got)
		}
	}
}
