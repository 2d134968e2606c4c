package plan

// What follows says which objects should exist. Making them disturbs nobody, so
// the operator does it on every pass, beside the one step.

// NeedsClaim reports whether a seat should get a new, empty volume. A member
// never does: until it has left the list, its own volume may yet be put back.
func (v *View) NeedsClaim(p *Place) bool {
	if !p.Active() || p.Claim != nil || p.Taken || v.Hibernating() {
		return false
	}
	if !v.Record.Founded && p == v.founder() {
		return false // its loss is judged first
	}
	return !v.Record.Founded || (v.Quorum || v.Record.Takeover.Joined()) && p.Member == nil
}

// Dismissed reports whether everything of a seat but its volume should go.
func (p *Place) Dismissed() bool {
	if p.Entry.State != Retired && p.Entry.State != Kept {
		return false
	}
	// Another claim under the same name is not the one that was judged.
	return p.Claim == nil || p.Claim.UID == p.Entry.Claim
}

// MinAvailable is the disruption budget: one ready pod may go at a time. A
// learner counts before its promotion, so that the budget is never behind.
func (v *View) MinAvailable() int {
	if v.Hibernating() {
		return 0
	}
	voters := len(v.Voters()) + len(filter(v.learners(), (*Member).runs))
	if voters == 0 {
		voters = len(filter(v.Seats, (*Place).Active))
	}
	if v.Spec.Replicas >= 3 && voters > 1 {
		// Two that are left of three did not ask for what so small a cluster costs.
		return max(voters-1, majority(voters))
	}
	return max(0, voters-1)
}
