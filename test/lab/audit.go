package lab

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// AuditLog is the path of the API server's record of every request that a
// service account has made, as one audit.k8s.io/v1 Event a line.
func (l *Lab) AuditLog() string { return statePath("log", "audit.log") }

// A Write is a request to change an object, whether or not it succeeded.
type Write struct {
	Verb string    `json:"verb"`
	URI  string    `json:"requestURI"`
	Time time.Time `json:"requestReceivedTimestamp"`
}

// Writes returns a service account's writes since a time, oldest first. Those
// of leader election are among them.
func (l *Lab) Writes(namespace, serviceAccount string, since time.Time) ([]Write, error) {
	log, err := os.Open(l.AuditLog())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer log.Close()
	var writes []Write
	for events := json.NewDecoder(log); ; {
		var event struct {
			Write
			User struct{ Username string }
		}
		// The API server may be in the middle of the last line.
		if err := events.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return writes, nil
		} else if err != nil {
			return nil, err
		}
		if event.User.Username == "system:serviceaccount:"+namespace+":"+serviceAccount &&
			!event.Time.Before(since) && !slices.Contains([]string{"get", "list", "watch"}, event.Verb) {
			writes = append(writes, event.Write)
		}
	}
}
