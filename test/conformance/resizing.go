package conformance

// resizing is the life of a cluster that grows from one member to three, and back.
var resizing = []step{
	{"one member is a quorum", soleFounder},
	{"a learner that never ran costs no quorum and gets no vote", absentLearner},
	{"a learner catches up", learning},
	{"a learner resumes as a learner and joins only once", resumedLearner},
	{"one voter becomes two", promotion},
	{"a learner does not stand in for a voter", learnerDoesNotVote},
	{"a learner that is removed ends and is not promoted", removedLearner},
	{"two voters become three", thirdVoter},
	{"the leader of three is removed", removedLeader},
	{"two voters become one", lastVoter},
}

func (c *cluster) newest() *node { return c.all[len(c.all)-1] }

func soleFounder(c *cluster) {
	c.newFounders(1)
	c.newest().start()
	c.checkData()
}

func absentLearner(c *cluster) {
	n := c.add(1)
	c.wantNotNow("Promote", c.settle().Promote(c.t.Context(), n.id))
	c.checkData()
}

func learning(c *cluster) {
	c.catchUp(c.newest())
	c.checkData()
}

func resumedLearner(c *cluster) {
	n := c.newest()
	n.kill()
	n.checkDisk()
	n.refuses("join on a used disk", n.order)
	c.checkData()
	c.catchUp(n)
}

func promotion(c *cluster) {
	c.promote(c.newest())
	c.checkData()
}

func learnerDoesNotVote(c *cluster) {
	c.catchUp(c.add(2))
	leader := c.settle()
	follower := c.voters(leader)[0]
	follower.kill()
	leader.checkNoQuorum()
	follower.start()
	c.checkData()
}

func removedLearner(c *cluster) {
	n := c.newest()
	c.remove(n)
	n.awaitDismissal()
	c.wantNotNow("Promote", c.settle().Promote(c.t.Context(), n.id))
}

func thirdVoter(c *cluster) {
	n := c.add(2)
	c.catchUp(n)
	c.promote(n)
	c.checkData()
}

func removedLeader(c *cluster) {
	n := c.settle()
	c.remove(n)
	n.awaitDismissal()
	c.checkData()
}

// lastVoter removes the leader as the operator does, which hands over where it can.
func lastVoter(c *cluster) {
	n := c.settle()
	last := c.voters(n)[0]
	if !n.status.NoHandOver {
		c.handOver(last)
	}
	c.remove(n)
	n.awaitDismissal()
	last.kill()
	last.checkDisk()
	last.start()
	c.checkData()
}
