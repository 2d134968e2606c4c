package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

const bridge = "br0"

// namespace is a network's name for `ip netns`.
func namespace(network string) string { return "quorate-" + network }

// onThread runs do on a thread that enter has moved to another network
// namespace, and then moves the thread back.
func onThread(enter func() error, do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err = enter(); err == nil {
			err = do()
		}
		// A thread that cannot go back stays locked, and ends with the goroutine.
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

// inNetwork runs do in the hub's or a node's network. Sockets and processes
// that it creates stay there; goroutines that it starts are not there.
func inNetwork(network string, do func() error) error {
	handle, err := netns.GetFromName(namespace(network))
	if err != nil {
		return fmt.Errorf("enter the network of %s: %w", network, err)
	}
	defer handle.Close()
	return onThread(func() error { return netns.Set(handle) }, do)
}

// createNetwork makes a network namespace and runs configure in it.
func createNetwork(network string, configure func() error) error {
	err := onThread(func() error {
		handle, err := netns.NewNamed(namespace(network))
		if err != nil {
			return err
		}
		return errors.Join(handle.Close(), netlink.LinkSetUp(link("lo")))
	}, configure)
	if err != nil {
		return fmt.Errorf("create the network of %s: %w", network, err)
	}
	return nil
}

func deleteNetwork(network string) error {
	path := "/run/netns/" + namespace(network)
	if err := unmount(path); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// link names an interface of the current network; netlink looks it up.
func link(name string) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}
}

func bringUp(name, ip string) error {
	address := &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(ip), Mask: net.CIDRMask(24, 32)}}
	return errors.Join(netlink.AddrAdd(link(name), address), netlink.LinkSetUp(link(name)))
}

func addRoute(cidr, gateway string) error {
	_, destination, err := net.ParseCIDR(cidr)
	if err != nil {
		return err
	}
	if err := netlink.RouteAdd(&netlink.Route{Dst: destination, Gw: net.ParseIP(gateway)}); err != nil {
		return fmt.Errorf("route %s through %s: %w", cidr, gateway, err)
	}
	return nil
}

// hardwareAddress is fixed, so that no neighbour's cache is stale after a reboot.
func hardwareAddress(n node) net.HardwareAddr { return net.HardwareAddr{2, 0, 10, 88, 0, byte(n)} }

func createHub() error {
	return createNetwork(hub, func() error {
		errs := []error{
			netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridge, HardwareAddr: hardwareAddress(0), TxQLen: -1}}),
			bringUp(bridge, hubIP),
			// The hub is a plain switch between the nodes: its own Service rules must not see their traffic.
			filterBridges(false),
			// A socket needs some route to a Service IP before kube-proxy's rules can
			// rewrite it. Nobody has this gateway's address.
			addRoute(serviceCIDR, "10.88.0.254"),
			// Tells DNS clients at once that CoreDNS is stopped, as a Service without endpoints would.
			sysctl("ipv4/icmp_ratelimit", "0"),
		}
		for n := node(1); n <= maxNodes; n++ {
			errs = append(errs, addRoute(n.podCIDR(), n.ip()))
		}
		return errors.Join(errs...)
	})
}

func sysctl(name, value string) error {
	return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0o644)
}

// filterBridges decides whether bridged packets pass the current network's rules.
func filterBridges(on bool) error {
	value := "0"
	if on {
		value = "1"
	}
	err := sysctl("bridge/bridge-nf-call-iptables", value)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("pods on one node cannot use Services without br_netfilter; run `modprobe br_netfilter`")
	}
	return err
}

// connectNode creates a node's network and cables it to the hub's bridge.
func connectNode(n node, nodes int) error {
	hubHandle, err := netns.GetFromName(namespace(hub))
	if err != nil {
		return err
	}
	defer hubHandle.Close()
	err = createNetwork(n.name(), func() error {
		cable := netlink.NewVeth(netlink.LinkAttrs{Name: "eth0", HardwareAddr: hardwareAddress(n), TxQLen: -1})
		cable.PeerName, cable.PeerNamespace = n.name(), netlink.NsFd(hubHandle)
		errs := []error{
			netlink.LinkAdd(cable), bringUp("eth0", n.ip()), addRoute("0.0.0.0/0", hubIP),
			sysctl("ipv4/ip_forward", "1"), filterBridges(true),
		}
		for peer := node(1); int(peer) <= nodes; peer++ {
			if peer != n {
				errs = append(errs, addRoute(peer.podCIDR(), peer.ip()))
			}
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return err
	}
	return inNetwork(hub, func() error {
		return errors.Join(netlink.LinkSetMaster(link(n.name()), link(bridge)), netlink.LinkSetUp(link(n.name())))
	})
}

// disconnectNode removes a node's cable, if it has one.
func disconnectNode(n node) error {
	return inNetwork(hub, func() error {
		cable, err := netlink.LinkByName(n.name())
		if errors.As(err, &netlink.LinkNotFoundError{}) {
			return nil
		}
		if err != nil {
			return err
		}
		return netlink.LinkDel(cable)
	})
}

func setCable(n node, plugged bool) error {
	return inNetwork(hub, func() error {
		if plugged {
			return netlink.LinkSetUp(link(n.name()))
		}
		return netlink.LinkSetDown(link(n.name()))
	})
}
