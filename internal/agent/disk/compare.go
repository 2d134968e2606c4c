package disk

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
)

// Comparison is what the voters' stores held at one revision.
type Comparison struct {
	Revision member.Revision
	Voters   int
	// Sums are by host, and lack the voters that did not answer. One whose store keeps no sums has an empty one.
	Sums map[string]string
	// Copies are the hosts among those whose data has not been upheld since they joined.
	Copies []string
}

// prevails reports whether the members that hold a sum are a majority, with the copies and
// without. A copy repeats its source, right or wrong, so it must not be what tips the balance.
func (c Comparison) prevails(sum string) bool {
	all, originals := 0, 0
	for host, held := range c.Sums {
		if held != sum {
			continue
		}
		if all++; !slices.Contains(c.Copies, host) {
			originals++
		}
	}
	witnesses := c.Voters - len(c.Copies)
	return all > c.Voters/2 && (originals > witnesses/2 || witnesses == 0)
}

// counted has the members that keep no sums agree with the rest. It leaves them out if the rest differ,
// or may: a voter that has not answered could be the other party to a dispute.
func (c Comparison) counted() map[string]string {
	counted := maps.Clone(c.Sums)
	maps.DeleteFunc(counted, func(_, sum string) bool { return sum == "" })
	if sums := len(slices.Compact(slices.Sorted(maps.Values(counted)))); sums == 0 || sums == 1 && len(c.Sums) == c.Voters {
		for host := range c.Sums {
			counted[host] = ""
		}
	}
	return counted
}

// Finding is what a Comparison says of one member's data.
type Finding int

// Upholds reports whether the member's data is as good as any, and so no mere copy.
func (f Finding) Upholds() bool { return f == Unanimous || f == Upheld }

// The findings.
const (
	// Inconclusive: too few have answered, and no two of them differ.
	Inconclusive Finding = iota
	// Unanimous: every voter has the same.
	Unanimous
	// Upheld: a majority has what this member has.
	Upheld
	// Uncontested: a majority has what this member has, but only with its copies, and none that answered differs.
	Uncontested
	// Outvoted: a majority has something else.
	Outvoted
	// Disputed: members differ, and no majority agrees.
	Disputed
)

// Judge returns the finding on the member at a host, and for the last two the evidence.
func (c Comparison) Judge(host string) (Finding, string) {
	c.Sums = c.counted()
	if _, counts := c.Sums[host]; !counts {
		return Inconclusive, ""
	}
	camps := map[string][]string{}
	for _, h := range slices.Sorted(maps.Keys(c.Sums)) {
		camps[c.Sums[h]] = append(camps[c.Sums[h]], seatAt(h))
	}
	var all []string
	for sum, camp := range camps {
		switch all = append(all, strings.Join(camp, " and ")); {
		case !c.prevails(sum):
		case sum != c.Sums[host]:
			return Outvoted, fmt.Sprintf("its data differs from that of %s at revision %d", all[len(all)-1], c.Revision)
		case len(camp) == c.Voters:
			return Unanimous, ""
		default:
			return Upheld, ""
		}
	}
	switch {
	case len(camps) < 2 && len(c.Sums) > c.Voters/2:
		return Uncontested, ""
	case len(camps) < 2:
		return Inconclusive, ""
	}
	slices.Sort(all)
	return Disputed, "the data differs between " + strings.Join(all, ", and ")
}

// seatAt shortens a Service's host to its name.
func seatAt(host string) string {
	if name, _, _ := strings.Cut(host, "."); strings.HasSuffix(host, ".svc") {
		return name
	}
	return host
}
