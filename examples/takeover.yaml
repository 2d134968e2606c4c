# Takes over the etcd that a StatefulSet runs. `quorate import` writes such a manifest; see docs/takeover.md.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  version: 3.5.36                # of the series that the old cluster runs
  tls:
    client: Mutual               # as its clients have it
    caSecret: old-ca
  bootstrap:
    fromCluster:
      statefulSet: old
      clientPort: 2379
      peerCASecret: old-ca       # only if its peers use TLS
      allowDowntime: false       # true lets one that cannot be joined be copied
