---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: clusteroperations.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: ClusterOperation
    listKind: ClusterOperationList
    plural: clusteroperations
    singular: clusteroperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster.name
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterOperation is a request that is carried out once. Those for one cluster
          run one at a time, oldest first, except that a restore or a recovery goes ahead
          of those that wait for a quorum. No other costs the cluster its quorum.
          Deleting one cancels what is left of it, where that is safe.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: What to do. It cannot be changed.
            properties:
              backup:
                description: Takes a full snapshot now. It needs `spec.backup`.
                type: object
              cluster:
                description: The cluster, in this namespace.
                properties:
                  kind:
                    description: The cluster's kind.
                    enum:
                    - EtcdCluster
                    - ZooKeeperCluster
                    type: string
                  name:
                    description: The cluster's name.
                    maxLength: 49
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a cluster''s name: lower-case letters, digits
                        and ''-'', starting with a letter'
                      rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
                required:
                - kind
                - name
                type: object
              defragment:
                description: Defragments the members of an EtcdCluster, one at a time
                  and the leader last.
                type: object
              drill:
                description: Holds a drill now. It needs `spec.backup`.
                type: object
              moveLeader:
                description: Has another member lead.
                properties:
                  to:
                    description: |-
                      The member that is to lead. Leave it out for any other. ZooKeeper cannot
                      be told whom to elect, so there it must be left out, and the leader is restarted.
                    maxLength: 63
                    type: string
                type: object
              recover:
                description: Runs the plan in the cluster's `status.recovery`.
                properties:
                  plan:
                    description: The plan's `id`. The operation fails if the plan
                      has changed before the old members are fenced.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - plan
                type: object
              replace:
                description: Puts a new member, on a new volume, in the place of one.
                properties:
                  member:
                    description: |-
                      The member's name, such as `main-0`. One that serves stays until its
                      successor votes, and either way so does its volume.
                    maxLength: 63
                    minLength: 1
                    type: string
                  wrongData:
                    description: |-
                      Says that this member's data is the wrong one, when the members differ and no
                      majority agrees. The others' data then prevails. Without it, no member is replaced in such a dispute.
                    type: boolean
                required:
                - member
                type: object
              restart:
                description: 'Gives members new pods, one at a time: those that are
                  down first, the leader last.'
                properties:
                  member:
                    description: The member's name, such as `main-0`. Leave it out
                      for all of them.
                    maxLength: 63
                    type: string
                type: object
              restore:
                description: |-
                  Replaces the cluster's data with a point of its archive, or with nothing.
                  The Service and the credentials stay. It works with no quorum.
                properties:
                  empty:
                    description: Starts over with no data. It needs no archive.
                    type: boolean
                  replaces:
                    description: |-
                      The cluster's `status.incarnation`. The operation fails on any other, so
                      one that is applied a second time does no harm.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be the cluster's status.incarnation
                      rule: size(self) > 0
                    - message: must be the name of an incarnation, as in status.incarnation
                      rule: self.matches('^[a-z0-9]*$')
                  revision:
                    description: The last revision to include. For ZooKeeper it is
                      a zxid, which YAML lets you write as `0x100000005`.
                    format: int64
                    minimum: 1
                    type: integer
                  sourceIncarnation:
                    description: |-
                      The history in which to look, as in `status.backup.windows`. Leave it out
                      for the newest that has the point. Naming the one that a restore replaced undoes that restore.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of an incarnation, as in status.incarnation
                      rule: self.matches('^[a-z0-9]*$')
                  time:
                    description: |-
                      The moment to go back to, such as `2026-12-24T12:00:00Z`. It may have
                      fractions of a second. For etcd it is when the archiver saw a change.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a date and time with its zone, such as 2026-12-24T12:00:00Z
                        or 2026-12-24T13:00:00.250+01:00
                      rule: self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[-+][01][0-9]:[0-5][0-9])$')
                        && timestamp(self) > timestamp('1999-01-01T00:00:00Z')
                required:
                - replaces
                type: object
                x-kubernetes-validations:
                - fieldPath: .empty
                  message: cannot go with a time, a revision or a sourceIncarnation
                  rule: '!has(self.empty) || !self.empty || !(has(self.time) || has(self.revision)
                    || (has(self.sourceIncarnation) && size(self.sourceIncarnation)
                    > 0))'
                - message: must not have both a time and a revision
                  rule: '!has(self.time) || !has(self.revision)'
              rotateCA:
                description: Replaces the CAs that Quorate has made, in two steps.
                properties:
                  finish:
                    description: 'Takes the second step instead: the old CAs are dropped,
                      and their clients shut out.'
                    type: boolean
                type: object
            required:
            - cluster
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another ClusterOperation
              rule: self == oldSelf
            - message: must have exactly one of restart, replace, moveLeader, defragment,
                rotateCA, backup, drill, recover and restore
              rule: '[has(self.restart), has(self.replace), has(self.moveLeader),
                has(self.defragment), has(self.rotateCA), has(self.backup), has(self.drill),
                has(self.recover), has(self.restore)].filter(set, set).size() == 1'
            - fieldPath: .defragment
              message: only an EtcdCluster needs defragmenting
              rule: '!has(self.defragment) || self.cluster.kind == ''EtcdCluster'''
          status:
            description: How far it has got.
            properties:
              message:
                description: What it waits for, or what came of it.
                type: string
              phase:
                description: '`Pending`, then `Running`, and in the end `Succeeded`
                  or `Failed`.'
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
