package zookeeper

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// answerTime is how long ZooKeeper may take over a question that needs no quorum.
	answerTime = 3 * time.Second
	maxAnswer  = 1 << 20
)

// errTurnedAway is how a server that does not serve answers under TLS.
var errTurnedAway = errors.New("it closes connections before their handshake")

// door is a server's client port.
type door struct {
	address string
	// security is nil for plain text.
	security *tls.Config
}

func (d *driver) doorAt(address string, security *tls.Config) door {
	if d.ClientTLS == member.Disabled {
		return door{address: address}
	}
	return door{address, security}
}

// dial connects as any client would: there is no back door.
func (d door) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil || d.security == nil {
		return conn, err
	}
	secure := tls.Client(conn, d.security)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
			err = errTurnedAway
		}
		return nil, err
	}
	return secure, nil
}

// say sends a four-letter word, and returns the answer.
func (d door) say(ctx context.Context, word string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := d.dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxAnswer))
	if len(answer) == 0 {
		return "", fmt.Errorf("no answer to %s: %w", word, errors.Join(err, io.EOF))
	}
	return string(answer), nil
}

// field returns the rest of the line that starts with a name.
func field(answer, name string) string {
	for line := range strings.Lines(answer) {
		if value, ok := strings.CutPrefix(line, name); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// role is what a server believes itself to be, which proves nothing.
type role struct {
	// mode is empty while it elects or syncs.
	mode    string
	version string
}

func (r role) serves() bool { return r.mode != "" && r.mode != "read-only" }
func (r role) leads() bool  { return r.mode == "leader" }

func (d door) askRole(ctx context.Context) (role, error) {
	answer, err := d.say(ctx, "srvr")
	if errors.Is(err, errTurnedAway) {
		return role{}, nil
	}
	version := field(answer, "Zookeeper version:")
	if end := strings.IndexAny(version, "-, "); end >= 0 {
		version = version[:end]
	}
	return role{mode: field(answer, "Mode:"), version: version}, err
}

func (d door) askSize(ctx context.Context) (int64, error) {
	answer, err := d.say(ctx, "mntr")
	if err != nil {
		return 0, err
	}
	return sizeIn(answer), nil
}

// sizeIn is zero if the server's provider of metrics does not tell.
func sizeIn(mntr string) int64 {
	size, _ := strconv.ParseFloat(field(mntr, "zk_approximate_data_size"), 64)
	return int64(size)
}
