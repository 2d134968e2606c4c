package lab

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-dev/quorate/test/lab/provisioner"
)

// hostServices names the one process that stays in this machine's own namespaces.
const hostServices = "host-services"

// startHostServices opens the loopback port here and hands it over, so that
// the kubeconfig can name it at once.
func (l *Lab) startHostServices() error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := l.writeCredentials(listener.Addr().String()); err != nil {
		return err
	}
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	cmd := l.state.tool(l.state.Helper, hostServices)
	cmd.ExtraFiles = []*os.File{socket}
	return spawn(hostServices, cmd)
}

// RunHostServices is the body of `lab host-services`, which only Up starts. It
// forwards the listener on file descriptor 3 to the API server, and provisions volumes.
func RunHostServices(ctx context.Context) error {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	l := &Lab{}
	if err := l.connect(); err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	g.Go(func() error {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return err
			}
			go l.forward(ctx, conn)
		}
	})
	g.Go(func() error {
		// Informers that start too early back off for seconds.
		err := await(ctx, hostServices, func(ctx context.Context) error { return provisioner.ClassesExist(ctx, l.client) })
		if err != nil {
			return err
		}
		return provisioner.Run(ctx, l.client, statePath("volumes"))
	})
	return g.Wait()
}

func (l *Lab) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := l.DialContext(ctx, "tcp", apiAddress)
	if err != nil {
		slog.Warn("cannot reach the API server", "error", err)
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
