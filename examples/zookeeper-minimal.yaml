# Three members with mutual TLS, each on 8Gi of the default storage class.
# Clients find the address and a certificate in the Secret zk-client, as
# zookeeper-java-client.yaml shows.
apiVersion: quorate.dev/v1alpha1
kind: ZooKeeperCluster
metadata:
  name: zk
spec:
  version: 3.9.3
