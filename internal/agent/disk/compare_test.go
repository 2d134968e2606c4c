package disk

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
)

func TestOnlyAMajorityOfAllVotersOutvotes(t *testing.T) {
	// Each letter is a voter's sum, the first is the one that is judged, a capital is a copy, a dash gives none,
	// and a zero keeps no sums.
	for sums, want := range map[string]struct {
		finding  Finding
		evidence string
	}{
		"a":     {Unanimous, ""},
		"aaa":   {Unanimous, ""},
		"aa-":   {Upheld, ""},
		"aab":   {Upheld, ""},
		"a--":   {Inconclusive, ""},
		"aa---": {Inconclusive, ""},
		"abb":   {Outvoted, "its data differs from that of main-1 and main-2 at revision 7"},
		"ab":    {Disputed, "the data differs between main-0, and main-1"},
		"ab-":   {Disputed, "the data differs between main-0, and main-1"},
		"abc":   {Disputed, "the data differs between main-0, and main-1, and main-2"},
		"abb--": {Disputed, "the data differs between main-0, and main-1 and main-2"},
		"aabb":  {Disputed, "the data differs between main-0 and main-1, and main-2 and main-3"},
		"Aaa":   {Unanimous, ""},
		"AAa":   {Unanimous, ""},
		"AAA":   {Unanimous, ""},
		"Aa-":   {Uncontested, ""},
		"Aaa-":  {Upheld, ""},
		"abB":   {Disputed, "the data differs between main-0, and main-1 and main-2"},
		"Aab":   {Disputed, "the data differs between main-0 and main-1, and main-2"},
		"aBB":   {Disputed, "the data differs between main-0, and main-1 and main-2"},
		"Abb":   {Outvoted, "its data differs from that of main-1 and main-2 at revision 7"},
		"000":   {Unanimous, ""},
		"a00":   {Unanimous, ""},
		"0aa":   {Unanimous, ""},
		"A00":   {Unanimous, ""},
		"ab0":   {Disputed, "the data differs between main-0, and main-1"},
		"a-0":   {Inconclusive, ""},
		"0-0":   {Upheld, ""},
		"0ab":   {Inconclusive, ""},
		"0aaab": {Inconclusive, ""},
		"AbB":   {Outvoted, "its data differs from that of main-1 and main-2 at revision 7"},
	} {
		c := Comparison{Revision: 7, Voters: len(sums), Sums: map[string]string{}}
		for n, sum := range sums {
			host := fmt.Sprintf("main-%d.shop.svc", n)
			if sum != '-' {
				c.Sums[host] = strings.Trim(string(unicode.ToLower(sum)), "0")
			}
			if unicode.IsUpper(sum) {
				c.Copies = append(c.Copies, host)
			}
		}
		if finding, evidence := c.Judge("main-0.shop.svc"); finding != want.finding || evidence != want.evidence {
			t.Errorf("%s: got %d, %q; want %+v", sums, finding, evidence, want)
		}
	}
}
