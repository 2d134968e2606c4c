package child

import (
	"bytes"
	"io"
)

const (
	// MaxLine is how much of a line is watched and kept. The log gets all of it.
	MaxLine = 8 << 10
	// keptLines is how many lines an Exit holds.
	keptLines = 16
)

// output copies what a process writes, and splits it into lines. It reuses its
// buffers, so a talkative store makes no garbage.
type output struct {
	log   io.Writer
	watch func([]byte)

	partial []byte
	last    [keptLines][]byte
	count   int
}

func (o *output) Write(p []byte) (int, error) {
	if o.log != nil {
		// A failure would close the pipe, and a lost log must not end the store.
		_, _ = o.log.Write(p)
	}
	for piece := range bytes.Lines(p) {
		o.partial = append(o.partial, piece[:min(len(piece), MaxLine-len(o.partial))]...)
		if piece[len(piece)-1] == '\n' {
			o.endLine()
		}
	}
	return len(p), nil
}

func (o *output) endLine() {
	line := bytes.TrimRight(o.partial, " \t\r\n")
	o.partial = o.partial[:0]
	if len(line) == 0 {
		return
	}
	slot := &o.last[o.count%keptLines]
	*slot = append((*slot)[:0], line...)
	o.count++
	if o.watch != nil {
		o.watch(line)
	}
}

// finish takes in a last line that has no end, and returns the kept lines.
func (o *output) finish() []string {
	o.endLine()
	var lines []string
	for i := max(0, o.count-keptLines); i < o.count; i++ {
		lines = append(lines, string(o.last[i%keptLines]))
	}
	return lines
}
