# Three members with mutual TLS, each on 8Gi of the default storage class.
# Clients find the address and a certificate in the Secret main-client.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  version: 3.6.17
