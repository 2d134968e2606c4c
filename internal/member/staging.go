package member

// Staging describes data for the only founder of a new incarnation, which an
// agent builds on its volume, beside whatever is there.
type Staging struct {
	// For is the incarnation that is to be founded on it.
	For Incarnation `json:"for"`
	// Archiver is the host that has built Job's snapshot.
	Archiver string `json:"archiver,omitempty"`
	Job      string `json:"job,omitempty"`
	// Salvage, if there is no Job, is the incarnation whose data on this disk is the
	// source. That is refused while it serves, and its store is stopped only while it is read.
	Salvage Incarnation `json:"salvage,omitempty"`
	// Old, in place of either, makes the old cluster the source. Its clients are to notice nothing.
	Old bool `json:"old,omitempty"`
	// Seen is the latest revision that the cluster is known to have reached.
	Seen Revision `json:"seen,omitempty"`
}

// Staged is how far a Staging has got. Once Ready, it outlasts the agent.
type Staged struct {
	For Incarnation `json:"for"`
	// Job is empty for a salvage.
	Job string `json:"job,omitempty"`
	// Ready means that the data is whole, verified and durable.
	Ready bool `json:"ready,omitempty"`
	// Revision is the source's, once Ready.
	Revision Revision `json:"revision,omitempty"`
	// Error ends the attempt, which leaves nothing on the volume. Stage makes another.
	Error string `json:"error,omitempty"`
	// Passing means that the error was in reaching the archiver.
	Passing bool `json:"passing,omitempty"`
}
