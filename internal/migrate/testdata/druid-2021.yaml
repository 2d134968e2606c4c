# The shape of 2021, with most left to its defaults.
apiVersion: druid.gardener.cloud/v1alpha1
kind: Etcd
metadata:
  name: events
spec:
  replicas: 1
  selector:
    matchLabels: {app: events}
  labels: {app: events}
  etcd:
    tls:
      tlsCASecretRef: {name: events-ca}
      serverTLSSecretRef: {name: events-server}
      clientTLSSecretRef: {name: events-client}
  backup:
    garbageCollectionPolicy: Exponential
    backupCompactionSchedule: "*/30 * * * *"
    store: {provider: gcp, container: shop-backups, prefix: events, secretRef: {name: events-bucket}}
