package plan

// The guard judges a disruptive step on the cluster as it would be afterwards.
// It counts only voters that are known to be well, and assumes that a newcomer fails.

func majority(voters int) int { return voters/2 + 1 }

// wellWithout counts the voters other than m that are well. m may be nil.
func (v *View) wellWithout(m *Member) int {
	return len(filter(v.Members, func(other *Member) bool { return other != m && other.Well() }))
}

// survives reports whether a quorum of so many voters would stand without m.
func (v *View) survives(voters int, without *Member) bool {
	return v.Quorum && v.wellWithout(without) >= majority(voters)
}

// mayRemove guards taking m off the list.
func (v *View) mayRemove(m *Member) bool {
	voters := len(v.Voters())
	switch {
	case m.Learner:
		return v.survives(voters, nil)
	case m.Well():
		// Nothing is urgent about a member that works, so it stays while it is of use.
		return v.othersWell(m) && v.survives(voters-1, m)
	}
	return v.survives(voters-1, m)
}

// mayPromote guards adding a voter. No cluster could ever grow from one voter
// if that step had to survive its newcomer, so it is the named exception.
func (v *View) mayPromote() bool {
	voters := len(v.Voters())
	return v.survives(voters+1, nil) || voters == 1 && v.survives(1, nil)
}

// mayRestart guards stopping a member that serves. With one or two voters that
// costs the quorum for a moment, which is the price of so small a cluster.
func (v *View) mayRestart(m *Member) bool {
	voters := len(v.Voters())
	return v.Quorum && v.othersWell(m) && (voters <= 2 || v.survives(voters, m))
}

func (v *View) othersWell(m *Member) bool {
	_, unwell := first(v.Voters(), func(other *Member) bool { return other != m && !other.Well() })
	return !unwell
}

// healthyQuorum reports whether a majority of voters is known to be well.
func (v *View) healthyQuorum() bool { return v.survives(len(v.Voters()), nil) }

// Tolerates returns how many more voters may fail.
func (v *View) Tolerates() int {
	if !v.Quorum {
		return 0
	}
	return max(0, v.wellWithout(nil)-majority(len(v.Voters())))
}

// Degraded reports whether fewer failures are tolerated than the spec's size allows.
func (v *View) Degraded() bool {
	if v.Hibernating() {
		return false
	}
	return !v.Quorum || v.Tolerates() < v.Spec.Replicas-majority(v.Spec.Replicas)
}

// refused is the Wait for a step that the guard does not allow.
func (v *View) refused(what string, m *Member) Step {
	others := filter(v.Voters(), func(other *Member) bool { return other != m && !other.Well() })
	return v.waitFor(WouldLoseQuorum, "cannot "+what+" "+m.Name()+" yet", v.ailments(others))
}
