package lab

import (
	"context"
	"net"
	"strings"
)

// The hub is the network namespace of the control plane, DNS and the tests'
// clients. Its bridge joins the nodes.
const (
	hub          = "hub"
	hubIP        = "10.88.0.1"
	apiAddress   = hubIP + ":6443"
	apiServiceIP = "10.96.0.1"
	serviceCIDR  = "10.96.0.0/16"
	podCIDR      = "10.244.0.0/16"
)

// DialContext connects from inside the lab's network to a pod's or a Service's
// IP, or to a name that the lab's DNS knows, such as main-client.default.svc.
func (l *Lab) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if net.ParseIP(host) == nil {
		ips, err := l.LookupHost(ctx, host)
		if err != nil {
			return nil, err
		}
		host = ips[0]
	}
	// Given an IP, the dialer makes its socket on the calling goroutine.
	var conn net.Conn
	err = inNetwork(hub, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
		return err
	})
	return conn, err
}

// Listen opens a loopback port that only programs given to RunInside can reach.
func (l *Lab) Listen() (listener net.Listener, err error) {
	err = inNetwork(hub, func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		return err
	})
	return listener, err
}

// LookupHost asks the lab's DNS for a full name, or one that ends in ".svc".
func (l *Lab) LookupHost(ctx context.Context, host string) ([]string, error) {
	if strings.HasSuffix(host, ".svc") {
		host += "." + l.state.Domain
	}
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return l.DialContext(ctx, network, hubIP+":53")
	}}
	return resolver.LookupHost(ctx, strings.TrimSuffix(host, ".")+".")
}

// accepts returns a check that something listens at an address.
func (l *Lab) accepts(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := l.DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
