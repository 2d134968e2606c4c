apiVersion: v2
name: quorate
description: A Kubernetes operator that runs etcd and ZooKeeper and repairs them unaided
type: application
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.30.0-0"
keywords: [etcd, zookeeper, operator]
