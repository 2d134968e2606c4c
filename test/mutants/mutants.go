package main

var mutants = []mutant{
	{
		"add before remove", "internal/plan/remove.go",
		`return v.removeFirst((*Member).Loss)`,
		`if len(v.learners()) == 0 { return nil }; return v.removeFirst((*Member).Loss)`,
	},
	{
		"found on an empty disk", "internal/plan/found.go",
		`case v.Record.Founded, !v.foundsEmpty():`,
		`case v.Record.Founded && !v.Quorum && v.tooFewDisks(): next := v.Record.movedTo(v.Unused); next.Founded = false; return Note{Action: "start-over", Record: next}; case v.Record.Founded, !v.foundsEmpty():`,
	},
	{
		"skip the quorum guard for a restart", "internal/plan/guard.go",
		`return v.Quorum && v.othersWell(m) && (voters <= 2 || v.survives(voters, m))`,
		`return voters > 0`,
	},
	{
		"skip the quorum guard for a removal", "internal/plan/guard.go",
		`return v.othersWell(m) && v.survives(voters-1, m)`,
		`return true`,
	},
	{
		"count on a newcomer", "internal/plan/guard.go",
		`return v.survives(voters+1, nil) ||`,
		`return v.survives(voters, nil) ||`,
	},
	{
		"take silence for lost data", "internal/plan/evidence.go",
		`case seat.doomed() && !m.Well():`,
		`case seat.doomed() && !m.Well(), seat.Report == nil:`,
	},
	{
		"move foreign data", "internal/plan/evidence.go",
		`return p.disk().State == member.Foreign && !v.leftBehind(p)`,
		`return false`,
	},
	{
		"delete a volume before its successor votes", "internal/plan/seats.go",
		`if well && v.Record.Founded ||`,
		`if _ = well; v.Record.Founded ||`,
	},
	{
		"latch a failure", "internal/operator/report.go",
		`	status.LastError = ""
`,
		`	if meta.IsStatusConditionTrue(old.Conditions, v1alpha1.ConditionStalled) { o.progress = stalled }; status.LastError = ""
`,
	},
	{
		"drop a UID precondition", "internal/operator/kubernetes.go",
		`client.Preconditions{UID: new(object.GetUID())}, `,
		``,
	},
	{
		"trust a stale read", "internal/operator/inventory.go",
		`p.reader(), &all.namesakes, &all.configMaps`,
		`p.Cache, &all.namesakes, &all.configMaps`,
	},
	{
		"trust a stale report", "internal/operator/seats.go",
		`pods, p.live)`,
		`pods, false)`,
	},
	{
		"forget to look again", "internal/operator/reconcile.go",
		`	p.lookAgainIn(outcome.next)
`,
		``,
	},
	{
		"write the status on every pass", "internal/operator/report.go",
		`if equality.Semantic.DeepEqual(status, old) ||`,
		`if equality.Semantic.DeepEqual(status, nil) ||`,
	},
	{
		"leave what a crash has left over", "internal/operator/sync.go",
		`	p.removeSurplus(ctx)
`,
		``,
	},
	{
		"obey an order for other voters", "internal/agent/disk/admit.go",
		`case cmd.Verb != member.HandOver && !slices.Equal(voters, cmd.Members.Voters()):`,
		`case false:`,
	},
	{
		"let a copy tip the balance", "internal/agent/disk/compare.go",
		` && (originals > witnesses/2 || witnesses == 0)`,
		` && originals+witnesses >= 0`,
	},
	{
		"remove a member before its successor is compared", "internal/plan/remove.go",
		`v.awaitWitness(m); wait != nil`,
		`v.awaitWitness(m); false`,
	},
	{
		"take any replacement for a verdict", "internal/plan/dispute.go",
		`case op.WrongData && (v.asks(ReplaceMember) || !v.recorded(*op)):`,
		`case v.asks(ReplaceMember) || !v.recorded(*op):`,
	},
	{
		"found before the fence", "internal/plan/found.go",
		`r.From == FromNothing && v.awaitFence() == nil`,
		`r.From == FromNothing`,
	},
}
