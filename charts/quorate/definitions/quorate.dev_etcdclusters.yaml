---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: etcdclusters.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: EtcdCluster
    listKind: EtcdClusterList
    plural: etcdclusters
    singular: etcdcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: Members that are ready
      jsonPath: .status.readyReplicas
      name: Members
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.leader
      name: Leader
      type: string
    - description: How many more members may fail
      jsonPath: .status.tolerates
      name: Tolerates
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          EtcdCluster is a cluster of etcd 3.5, 3.6 or 3.7 that Quorate runs and
          repairs. Its name must start with a letter, hold only lower-case letters,
          digits and dashes, and be at most 49 characters long. While a cluster of
          another kind, or its retained data, has that name, this one is `Stalled`.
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
            description: What the cluster should be. The operator never edits it.
            properties:
              backup:
                description: |-
                  Keeps snapshots and every change in an archive, from which any point can be
                  restored. Nothing here restarts a member, and a fault shows only in `BackupHealthy`.
                properties:
                  caSecret:
                    description: A Secret with the CA of the bucket's server, under
                      `ca.crt`.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  compression:
                    default: Zstd
                    description: How new objects are compressed. Older ones stay readable
                      after a change.
                    enum:
                    - Zstd
                    - Gzip
                    - None
                    type: string
                  credentialsSecret:
                    description: |-
                      A Secret whose keys are the variables that the provider's SDK reads, such
                      as `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. A change restarts no member.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  drillSchedule:
                    default: 0 3 * * *
                    description: |-
                      When to hold a drill, written like `schedule`. It rebuilds the latest point, boots the store on
                      it and compares that with the cluster. Empty for none but those that are asked for.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: must be five fields with single spaces between (minute
                        0-59, hour 0-23, day 1-31, month 1-12, weekday 0-6) as in
                        '0 3 * * *', or such as @daily or '@every 10m'
                      rule: size(self) == 0 || (self.replace(' ', ', ') + ',').matches('^((CRON_)?TZ=[-+/A-Za-z0-9_]+,
                        )?(@(hourly|daily|midnight|weekly|monthly|yearly|annually),|@every,
                        [1-9][0-9]{0,4}[hms]([0-9]{1,5}[ms]){0,2},|(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?,)+
                        (([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?,)+)$')
                  encryptionSecret:
                    description: |-
                      A Secret with age identities, as `age-keygen` writes them. Without one,
                      the archive is not encrypted. Keep a copy elsewhere: no restore works without it.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  flushPeriod:
                    default: 5s
                    description: |-
                      How often changes are uploaded, from 1s to 1h. This much is lost if all
                      volumes are. Nothing is uploaded while nothing changes.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 1h, such as 5s or 1m30s
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                        && duration(self) >= duration('1s') && duration(self) <= duration('1h')
                  flushSize:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 100Mi
                    description: So much of pending changes is uploaded without waiting
                      for `flushPeriod`. From 1Ki to 1Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size from 1Ki to 1Gi, such as 100Mi
                      rule: 'type(self) == string ? !self.matches(''[eE][-+]?[0-9]{3}'')
                        && isQuantity(self) && !quantity(self).isLessThan(quantity(''1Ki''))
                        && !quantity(self).isGreaterThan(quantity(''1Gi'')) : self
                        >= 1024 && self <= 1073741824'
                  podTemplate:
                    description: |-
                      As `spec.podTemplate`, for the archiver's pod, whose container is named
                      `archiver`. A template that cannot be used makes `BackupHealthy` false with the field's name.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resources:
                    description: |-
                      Requests and limits of the archiver's container, in which a drill also
                      runs the store. CPU and memory each get a small request unless they have a request or a limit here.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .requests
                      message: cpu must be a quantity that is not negative, such as
                        500m
                      rule: '!has(self.requests) || !has(self.requests.cpu) || !(type(self.requests[''cpu''])
                        == string ? quantity(self.requests[''cpu'']) : quantity(''0'').add(self.requests[''cpu''])).isLessThan(quantity(''0''))'
                    - fieldPath: .limits
                      message: cpu must be a quantity that is not negative, such as
                        500m
                      rule: '!has(self.limits) || !has(self.limits.cpu) || !(type(self.limits[''cpu''])
                        == string ? quantity(self.limits[''cpu'']) : quantity(''0'').add(self.limits[''cpu''])).isLessThan(quantity(''0''))'
                    - fieldPath: .requests
                      message: cpu must not exceed its limit
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                        || !has(self.limits.cpu) || !(type(self.requests[''cpu''])
                        == string ? quantity(self.requests[''cpu'']) : quantity(''0'').add(self.requests[''cpu''])).isGreaterThan((type(self.limits[''cpu''])
                        == string ? quantity(self.limits[''cpu'']) : quantity(''0'').add(self.limits[''cpu''])))'
                    - fieldPath: .requests
                      message: memory must be a size of at least 1Mi, such as 512Mi
                      rule: '!has(self.requests) || !has(self.requests.memory) ||
                        !(type(self.requests[''memory'']) == string ? quantity(self.requests[''memory''])
                        : quantity(''0'').add(self.requests[''memory''])).isLessThan(quantity(''1Mi''))'
                    - fieldPath: .limits
                      message: memory must be a size of at least 1Mi, such as 512Mi
                      rule: '!has(self.limits) || !has(self.limits.memory) || !(type(self.limits[''memory''])
                        == string ? quantity(self.limits[''memory'']) : quantity(''0'').add(self.limits[''memory''])).isLessThan(quantity(''1Mi''))'
                    - fieldPath: .requests
                      message: memory must not exceed its limit
                      rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                        || !has(self.limits.memory) || !(type(self.requests[''memory''])
                        == string ? quantity(self.requests[''memory'']) : quantity(''0'').add(self.requests[''memory''])).isGreaterThan((type(self.limits[''memory''])
                        == string ? quantity(self.limits[''memory'']) : quantity(''0'').add(self.limits[''memory''])))'
                  retention:
                    default: {}
                    description: 'What to keep: all that any of its fields asks for.
                      The rest is removed after each snapshot.'
                    properties:
                      daily:
                        default: 7
                        description: For how many days to keep one snapshot each.
                        format: int32
                        maximum: 10000
                        minimum: 0
                        type: integer
                      last:
                        default: 7
                        description: How many of the newest snapshots to keep.
                        format: int32
                        maximum: 10000
                        minimum: 0
                        type: integer
                      pointInTime:
                        default: 24h
                        description: How far back any point can be restored, such
                          as `168h` for a week.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in hours, minutes or seconds,
                            such as 90m, or 168h for a week
                          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                      weekly:
                        default: 4
                        description: For how many weeks to keep one snapshot each.
                        format: int32
                        maximum: 10000
                        minimum: 0
                        type: integer
                    type: object
                  schedule:
                    default: 0 * * * *
                    description: |-
                      When to take a full snapshot: a cron expression of five fields, or such as
                      `@daily` or `@every 10m`. It is in UTC, unless it starts like `CRON_TZ=Europe/Oslo`.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: must not be empty; leave it out for a snapshot each
                        hour
                      rule: size(self) > 0
                    - message: must be five fields with single spaces between (minute
                        0-59, hour 0-23, day 1-31, month 1-12, weekday 0-6) as in
                        '0 3 * * *', or such as @daily or '@every 10m'
                      rule: size(self) == 0 || (self.replace(' ', ', ') + ',').matches('^((CRON_)?TZ=[-+/A-Za-z0-9_]+,
                        )?(@(hourly|daily|midnight|weekly|monthly|yearly|annually),|@every,
                        [1-9][0-9]{0,4}[hms]([0-9]{1,5}[ms]){0,2},|(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?,)+
                        (([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?,)+
                        (([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?,)+)$')
                  scratch:
                    description: |-
                      The archiver's room for snapshots, drills and changes that wait for the
                      bucket. Allow three times the data's size, and 1Gi more. It is an `emptyDir` by default.
                    properties:
                      emptyDir:
                        description: Room on the node.
                        properties:
                          medium:
                            description: |-
                              medium represents what type of storage medium should back this directory.
                              The default is "" which means to use the node's default medium.
                              Must be an empty string (default) or Memory.
                              More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                            type: string
                          mode:
                            description: |-
                              mode specifies the permission bits for the emptyDir directory, in numeric
                              notation (e.g., 0755, 01777). Must be a value between 0000 and 01777.
                              If not specified, defaults to 0777.
                              This might be in conflict with other options that affect the file
                              mode, like fsGroup. If fsGroup is specified, the fsGroup permissions
                              will override the mode specified here.
                              This field has no effect on Windows.
                              This field is alpha and requires EmptyDirVolumeMode featuregate to be enabled.
                            format: int32
                            type: integer
                          sizeLimit:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              sizeLimit is the total amount of local storage required for this EmptyDir volume.
                              The size limit is also applicable for memory medium.
                              The maximum usage on memory medium EmptyDir would be the minimum value between
                              the SizeLimit specified here and the sum of memory limits of all containers in a pod.
                              The default is nil which means that the limit is undefined.
                              More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                        type: object
                      ephemeral:
                        description: A volume that comes and goes with the pod.
                        properties:
                          volumeClaimTemplate:
                            description: |-
                              Will be used to create a stand-alone PVC to provision the volume.
                              The pod in which this EphemeralVolumeSource is embedded will be the
                              owner of the PVC, i.e. the PVC will be deleted together with the
                              pod.  The name of the PVC will be `<pod name>-<volume name>` where
                              `<volume name>` is the name from the `PodSpec.Volumes` array
                              entry. Pod validation will reject the pod if the concatenated name
                              is not valid for a PVC (for example, too long).

                              An existing PVC with that name that is not owned by the pod
                              will *not* be used for the pod to avoid using an unrelated
                              volume by mistake. Starting the pod is then blocked until
                              the unrelated PVC is removed. If such a pre-created PVC is
                              meant to be used by the pod, the PVC has to updated with an
                              owner reference to the pod once the pod exists. Normally
                              this should not be necessary, but it may be useful when
                              manually reconstructing a broken cluster.

                              This field is read-only and no changes will be made by Kubernetes
                              to the PVC after it has been created.

                              Required, must not be nil.
                            properties:
                              metadata:
                                description: |-
                                  May contain labels and annotations that will be copied into the PVC
                                  when creating it. No other fields are allowed and will be rejected during
                                  validation.
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  finalizers:
                                    items:
                                      type: string
                                    type: array
                                  labels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                type: object
                              spec:
                                description: |-
                                  The specification for the PersistentVolumeClaim. The entire content is
                                  copied unchanged into the PVC that gets created from this
                                  template. The same fields as in a PersistentVolumeClaim
                                  are also valid here.
                                properties:
                                  accessModes:
                                    description: |-
                                      accessModes contains the desired access modes the volume should have.
                                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  dataSource:
                                    description: |-
                                      dataSource field can be used to specify either:
                                      * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot)
                                      * An existing PVC (PersistentVolumeClaim)
                                      If the provisioner or an external controller can support the specified data source,
                                      it will create a new volume based on the contents of the specified data source.
                                      dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be
                                      copied to dataSource when dataSourceRef.namespace is not specified.
                                      If the namespace is specified, then dataSourceRef will not be copied to dataSource.
                                    properties:
                                      apiGroup:
                                        description: |-
                                          APIGroup is the group for the resource being referenced.
                                          If APIGroup is not specified, the specified Kind must be in the core API group.
                                          For any other third-party types, APIGroup is required.
                                        type: string
                                      kind:
                                        description: Kind is the type of resource
                                          being referenced
                                        type: string
                                      name:
                                        description: Name is the name of resource
                                          being referenced
                                        type: string
                                    required:
                                    - kind
                                    - name
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  dataSourceRef:
                                    description: |-
                                      dataSourceRef specifies the object from which to populate the volume with data, if a non-empty
                                      volume is desired. This may be any object from a non-empty API group (non
                                      core object) or a PersistentVolumeClaim object.
                                      When this field is specified, volume binding will only succeed if the type of
                                      the specified object matches some installed volume populator or dynamic
                                      provisioner.
                                      This field will replace the functionality of the dataSource field and as such
                                      if both fields are non-empty, they must have the same value. For backwards
                                      compatibility, when namespace isn't specified in dataSourceRef,
                                      both fields (dataSource and dataSourceRef) will be set to the same
                                      value automatically if one of them is empty and the other is non-empty.
                                      When namespace is specified in dataSourceRef,
                                      dataSource isn't set to the same value and must be empty.
                                      There are three important differences between dataSource and dataSourceRef:
                                      * While dataSource only allows two specific types of objects, dataSourceRef
                                        allows any non-core object, as well as PersistentVolumeClaim objects.
                                      * While dataSource ignores disallowed values (dropping them), dataSourceRef
                                        preserves all values, and generates an error if a disallowed value is
                                        specified.
                                      * While dataSource only allows local objects, dataSourceRef allows objects
                                        in any namespaces.
                                      (Alpha) Using the namespace field of dataSourceRef requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                    properties:
                                      apiGroup:
                                        description: |-
                                          APIGroup is the group for the resource being referenced.
                                          If APIGroup is not specified, the specified Kind must be in the core API group.
                                          For any other third-party types, APIGroup is required.
                                        type: string
                                      kind:
                                        description: Kind is the type of resource
                                          being referenced
                                        type: string
                                      name:
                                        description: Name is the name of resource
                                          being referenced
                                        type: string
                                      namespace:
                                        description: |-
                                          Namespace is the namespace of resource being referenced
                                          Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference. See the ReferenceGrant documentation for details.
                                          (Alpha) This field requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                        type: string
                                    required:
                                    - kind
                                    - name
                                    type: object
                                  resources:
                                    description: |-
                                      resources represents the minimum resources the volume should have.
                                      Users are allowed to specify resource requirements
                                      that are lower than previous value but must still be higher than capacity recorded in the
                                      status field of the claim.
                                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources
                                    properties:
                                      limits:
                                        additionalProperties:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        description: |-
                                          Limits describes the maximum amount of compute resources allowed.
                                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                        type: object
                                      requests:
                                        additionalProperties:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        description: |-
                                          Requests describes the minimum amount of compute resources required.
                                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                        type: object
                                    type: object
                                  selector:
                                    description: selector is a label query over volumes
                                      to consider for binding.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
                                        items:
                                          description: |-
                                            A label selector requirement is a selector that contains values, a key, and an operator that
                                            relates the key and values.
                                          properties:
                                            key:
                                              description: key is the label key that
                                                the selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                operator represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: |-
                                                values is an array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. This array is replaced during a strategic
                                                merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  storageClassName:
                                    description: |-
                                      storageClassName is the name of the StorageClass required by the claim.
                                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1
                                    type: string
                                  volumeAttributesClassName:
                                    description: |-
                                      volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                                      If specified, the CSI driver will create or update the volume with the attributes defined
                                      in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName,
                                      it can be changed after the claim is created. An empty string or nil value indicates that no
                                      VolumeAttributesClass will be applied to the claim. If the claim enters an Infeasible error state,
                                      this field can be reset to its previous value (including nil) to cancel the modification.
                                      If the resource referred to by volumeAttributesClass does not exist, this PersistentVolumeClaim will be
                                      set to a Pending state, as reflected by the modifyVolumeStatus field, until such as a resource
                                      exists.
                                      More info: https://kubernetes.io/docs/concepts/storage/volume-attributes-classes/
                                    type: string
                                  volumeMode:
                                    description: |-
                                      volumeMode defines what type of volume is required by the claim.
                                      Value of Filesystem is implied when not included in claim spec.
                                    type: string
                                  volumeName:
                                    description: volumeName is the binding reference
                                      to the PersistentVolume backing this claim.
                                    type: string
                                type: object
                            required:
                            - spec
                            type: object
                        type: object
                      persistentVolumeClaim:
                        description: A claim of yours, for this archiver alone.
                        properties:
                          claimName:
                            description: |-
                              claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume.
                              More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                            type: string
                          readOnly:
                            description: |-
                              readOnly Will force the ReadOnly setting in VolumeMounts.
                              Default false.
                            type: boolean
                        required:
                        - claimName
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: must have at most one of emptyDir, ephemeral and persistentVolumeClaim
                      rule: '[has(self.emptyDir), has(self.ephemeral), has(self.persistentVolumeClaim)].filter(set,
                        set).size() <= 1'
                    - message: must not be read-only
                      rule: '!has(self.persistentVolumeClaim) || !has(self.persistentVolumeClaim.readOnly)
                        || !self.persistentVolumeClaim.readOnly'
                  serviceAccountName:
                    description: The archiver's service account, for workload identity.
                      Without one, its pod has no token.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  url:
                    description: |-
                      `s3://bucket/prefix`, `gs://bucket/prefix`, `azblob://container/prefix`,
                      or `pvc://claim/prefix` for a volume claim in this namespace. A bucket takes
                      gocloud.dev's query options, such as `?endpoint=https://s3.example&use_path_style=true`.
                      A prefix belongs to one cluster. Credentials are refused here.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must start with s3://, gs://, azblob:// or pvc://
                      rule: self.matches('^(s3|gs|azblob|pvc)://')
                    - message: must name a bucket or a claim in lower case, as in
                        s3://bucket/prefix; a server's address goes in ?endpoint=
                      rule: '!self.matches(''^[^/]*//'') || self.matches(''^[^/]*//([^?]*@|[a-z0-9]([-a-z0-9._]*[a-z0-9])?([/?]|$))'')'
                    - message: must not hold credentials, since all who may read the
                        cluster would see them; use credentialsSecret
                      reason: FieldValueForbidden
                      rule: '!self.matches(''(?i)^[^?]*@|[?&](endpoint|domain)=[^&]*(@|%40)|[?&][^=&]*(secret|passw|token|credential|signature|(access|account)[-_]?key)[^=&]*=|[?&](sig|sas|key)='')'
                    - message: must not hold spaces, control characters, '#' or a
                        backslash, nor in its prefix '%', '//', '.' or '..'
                      rule: '!self.matches(r''[\p{Cc}\p{Z}#\\]|^[^/]*//[^?]*(%|//|/[.][.]?([/?]|$))'')'
                    - message: must be pvc://claim/prefix, with a claim's name and
                        no query options
                      rule: '!self.startsWith(''pvc://'') || !self.matches(''[?]|^pvc://[^/]*_'')'
                required:
                - url
                type: object
                x-kubernetes-validations:
                - fieldPath: .credentialsSecret
                  message: has no use with a pvc:// URL
                  rule: '!self.url.startsWith(''pvc://'') || !has(self.credentialsSecret)
                    || size(self.credentialsSecret) == 0'
                - fieldPath: .caSecret
                  message: has no use with a pvc:// URL
                  rule: '!self.url.startsWith(''pvc://'') || !has(self.caSecret) ||
                    size(self.caSecret) == 0'
              bootstrap:
                description: Where the first data comes from. It is consulted only
                  until the cluster has been founded.
                properties:
                  fromBackup:
                    description: |-
                      Founds the cluster on a point of an archive, which is only read. The
                      archive may be any cluster's of the same kind, or the one in `spec.backup`.
                    properties:
                      caSecret:
                        description: A Secret with the CA of the bucket's server,
                          under `ca.crt`.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      credentialsSecret:
                        description: |-
                          A Secret whose keys are the variables that the provider's SDK reads, such
                          as `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. A change restarts no member.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      encryptionSecret:
                        description: |-
                          A Secret with age identities, as `age-keygen` writes them. Without one,
                          the archive is not encrypted. Keep a copy elsewhere: no restore works without it.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      revision:
                        description: The last revision to include. For ZooKeeper it
                          is a zxid, which YAML lets you write as `0x100000005`.
                        format: int64
                        minimum: 1
                        type: integer
                      serviceAccountName:
                        description: The archiver's service account, for workload
                          identity. Without one, its pod has no token.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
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
                        - message: must be a date and time with its zone, such as
                            2026-12-24T12:00:00Z or 2026-12-24T13:00:00.250+01:00
                          rule: self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[-+][01][0-9]:[0-5][0-9])$')
                            && timestamp(self) > timestamp('1999-01-01T00:00:00Z')
                      url:
                        description: |-
                          `s3://bucket/prefix`, `gs://bucket/prefix`, `azblob://container/prefix`,
                          or `pvc://claim/prefix` for a volume claim in this namespace. A bucket takes
                          gocloud.dev's query options, such as `?endpoint=https://s3.example&use_path_style=true`.
                          A prefix belongs to one cluster. Credentials are refused here.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must start with s3://, gs://, azblob:// or pvc://
                          rule: self.matches('^(s3|gs|azblob|pvc)://')
                        - message: must name a bucket or a claim in lower case, as
                            in s3://bucket/prefix; a server's address goes in ?endpoint=
                          rule: '!self.matches(''^[^/]*//'') || self.matches(''^[^/]*//([^?]*@|[a-z0-9]([-a-z0-9._]*[a-z0-9])?([/?]|$))'')'
                        - message: must not hold credentials, since all who may read
                            the cluster would see them; use credentialsSecret
                          reason: FieldValueForbidden
                          rule: '!self.matches(''(?i)^[^?]*@|[?&](endpoint|domain)=[^&]*(@|%40)|[?&][^=&]*(secret|passw|token|credential|signature|(access|account)[-_]?key)[^=&]*=|[?&](sig|sas|key)='')'
                        - message: must not hold spaces, control characters, '#' or
                            a backslash, nor in its prefix '%', '//', '.' or '..'
                          rule: '!self.matches(r''[\p{Cc}\p{Z}#\\]|^[^/]*//[^?]*(%|//|/[.][.]?([/?]|$))'')'
                        - message: must be pvc://claim/prefix, with a claim's name
                            and no query options
                          rule: '!self.startsWith(''pvc://'') || !self.matches(''[?]|^pvc://[^/]*_'')'
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: must not have both a time and a revision
                      rule: '!has(self.time) || !has(self.revision)'
                    - fieldPath: .credentialsSecret
                      message: has no use with a pvc:// URL
                      rule: '!self.url.startsWith(''pvc://'') || !has(self.credentialsSecret)
                        || size(self.credentialsSecret) == 0'
                    - fieldPath: .caSecret
                      message: has no use with a pvc:// URL
                      rule: '!self.url.startsWith(''pvc://'') || !has(self.caSecret)
                        || size(self.caSecret) == 0'
                  fromCluster:
                    description: Takes over a cluster that is running. Removing this
                      backs out, until the last old member has left.
                    properties:
                      allowDowntime:
                        description: |-
                          Lets a cluster that cannot be joined be moved by copy. Until this is set,
                          the status says how long that would keep clients out.
                        type: boolean
                      clientPort:
                        description: |-
                          The port on which its pods serve clients. It defaults to the container port
                          named `client`, or else to the store's usual one.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      peerCASecret:
                        description: |-
                          A Secret with the CA of its peers, in `tls.crt` and `tls.key`, if they use TLS.
                          It signs the new members' peer certificates until the old ones have left.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      statefulSet:
                        description: The StatefulSet that runs it, in this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lower-case letters, digits, ''-'' and ''.'''
                          rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    required:
                    - statefulSet
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must not have both fromBackup and fromCluster
                  rule: '!has(self.fromBackup) || !has(self.fromCluster)'
              deletionPolicy:
                default: Retain
                description: |-
                  What deleting the cluster does to its data. `Retain` keeps the volumes,
                  the record and the CAs, so that a cluster of the same kind and name resumes
                  from them. `Delete` removes them. Neither touches an archive.
                enum:
                - Retain
                - Delete
                type: string
              etcd:
                default: {}
                description: Settings of etcd itself. A change restarts the members
                  one at a time, unless its field says otherwise.
                properties:
                  compaction:
                    default:
                      mode: Periodic
                      retention: 30m
                    description: How etcd drops old revisions.
                    properties:
                      mode:
                        default: Periodic
                        description: |-
                          `Periodic` keeps revisions for a time, `Revision` keeps a number of
                          them, and `Disabled` leaves compaction to a client, such as kube-apiserver.
                        enum:
                        - Periodic
                        - Revision
                        - Disabled
                        type: string
                      retention:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          How much to keep. For `Periodic` it is a duration, and `30m` if left
                          out. For `Revision` it is a number, and required. `Disabled` keeps everything.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a duration, or a number of revisions from
                            1 to 999999999
                          rule: 'type(self) == string ? size(self) <= 32 : self >=
                            1 && self <= 999999999'
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .retention
                      message: must be a duration of at least 1s, such as 30m, when
                        mode is Periodic
                      rule: self.mode != 'Periodic' || !has(self.retention) || (type(self.retention)
                        == string && self.retention.matches('^([0-9]{1,5}[hms]){1,3}$')
                        && duration(self.retention) >= duration('1s'))
                    - fieldPath: .retention
                      message: must be a number of revisions, such as 10000, when
                        mode is Revision
                      rule: 'self.mode != ''Revision'' || (has(self.retention) &&
                        (type(self.retention) == string ? self.retention.matches(''^[1-9][0-9]{0,8}$'')
                        : true))'
                  defragmentation:
                    description: When members are defragmented, besides on need. A
                      change restarts nobody.
                    properties:
                      schedule:
                        description: A cron expression, in UTC unless it begins with
                          `CRON_TZ=`. Empty means only on need.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be five fields with single spaces between
                            (minute 0-59, hour 0-23, day 1-31, month 1-12, weekday
                            0-6) as in '0 3 * * *', or such as @daily or '@every 10m'
                          rule: size(self) == 0 || (self.replace(' ', ', ') + ',').matches('^((CRON_)?TZ=[-+/A-Za-z0-9_]+,
                            )?(@(hourly|daily|midnight|weekly|monthly|yearly|annually),|@every,
                            [1-9][0-9]{0,4}[hms]([0-9]{1,5}[ms]){0,2},|(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?,)+
                            (([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?,)+
                            (([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?,)+
                            (([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?,)+
                            (([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?,)+)$')
                    type: object
                  flags:
                    additionalProperties:
                      description: 'FlagValue is the value of a command-line flag:
                        one line of text.'
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: must not hold line breaks or other control characters
                        rule: '!self.matches(r''[\p{Cc}\p{Zl}\p{Zp}]'')'
                    description: |-
                      More flags for etcd, named without the leading dashes and with strings
                      for values, such as `snapshot-count: "5000"`. Flags that Quorate owns are
                      refused: those for identity, addresses, directories, certificates,
                      bootstrapping, log format and the fields above, and those that would make
                      repair unsafe.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: a flag's name holds only lower-case letters, digits
                        and '-', with no leading dashes and no '='
                      rule: self.all(k, k.matches('^[a-z][-a-z0-9]{0,99}$'))
                    - messageExpression: '''Quorate owns the flag %s: it decides who
                        a member is and which cluster it belongs to''.format([self.filter(k,
                        k.matches(''^(experimental-)?(name|data-dir|wal-dir|listen-.*-urls|(initial-)?advertise-.*-urls|initial-cluster(-.*)?|discovery(-.*)?|force-new-cluster(-.*)?|proxy(-.*)?|max-learners)$''))[0]])'
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.matches(''^(experimental-)?(name|data-dir|wal-dir|listen-.*-urls|(initial-)?advertise-.*-urls|initial-cluster(-.*)?|discovery(-.*)?|force-new-cluster(-.*)?|proxy(-.*)?|max-learners)$''))'
                    - messageExpression: '''Quorate owns the flag %s: use spec.tls''.format([self.filter(k,
                        k.matches(''^(experimental-)?((peer-)?(client-)?(cert-file|key-file|crl-file|trusted-ca-file|cert-auth|auto-tls|cert-allowed-.*|skip-client-san-verification)|self-signed-cert-validity)$''))[0]])'
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.matches(''^(experimental-)?((peer-)?(client-)?(cert-file|key-file|crl-file|trusted-ca-file|cert-auth|auto-tls|cert-allowed-.*|skip-client-san-verification)|self-signed-cert-validity)$''))'
                    - messageExpression: '''Quorate owns the flag %s: use spec.etcd.quota,
                        compaction or metrics''.format([self.filter(k, k.matches(''^(experimental-)?(quota-backend-bytes|auto-compaction-.*|metrics)$''))[0]])'
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.matches(''^(experimental-)?(quota-backend-bytes|auto-compaction-.*|metrics)$''))'
                    - messageExpression: '''Quorate owns the flag %s: repair is safe
                        only with its default''.format([self.filter(k, k.matches(''^(experimental-)?(strict-reconfig-check|unsafe-no-fsync|pre-vote)$''))[0]])'
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.matches(''^(experimental-)?(strict-reconfig-check|unsafe-no-fsync|pre-vote)$''))'
                    - messageExpression: '''Quorate owns the flag %s: the agent must
                        start etcd and read its log''.format([self.filter(k, k.matches(''^(experimental-)?(config-file|logger|log-outputs?|log-format|enable-log-rotation|log-rotation-config-json|version|help|h)$''))[0]])'
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.matches(''^(experimental-)?(config-file|logger|log-outputs?|log-format|enable-log-rotation|log-rotation-config-json|version|help|h)$''))'
                  metrics:
                    default: Basic
                    description: |-
                      How much each member reports at `/metrics`, in plain text on port 2381.
                      `Extensive` adds histograms of gRPC calls.
                    enum:
                    - Basic
                    - Extensive
                    type: string
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 2Gi
                    description: |-
                      The size at which etcd refuses writes, from 1Mi. Keep it below half of
                      `storage.size`: the log and defragmentation need room too.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size from 1Mi to 1Pi, such as 8Gi or 8G
                      rule: 'type(self) == string ? !self.matches(''[eE][-+]?[0-9]{3}'')
                        && isQuantity(self) && !quantity(self).isLessThan(quantity(''1Mi''))
                        && !quantity(self).isGreaterThan(quantity(''1Pi'')) : self
                        >= 1048576 && self <= 1125899906842624'
                  rootPasswordSecret:
                    description: |-
                      A Secret whose key `password` is that of etcd's user `root`. It turns
                      authentication on, which taking it out again does not undo. A change restarts nobody.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                type: object
                x-kubernetes-validations:
                - fieldPath: .flags
                  message: 'with rootPasswordSecret, Quorate owns the flag auth-token:
                    its agents log in by it'
                  reason: FieldValueForbidden
                  rule: '!has(self.rootPasswordSecret) || size(self.rootPasswordSecret)
                    == 0 || !has(self.flags) || !(''auth-token'' in self.flags)'
              image:
                description: |-
                  A full image reference, by tag or digest, to run in place of the
                  operator's repository for this store. It must hold the store at `version`.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be an image reference with a tag or a digest, such
                    as registry.example/team/store:v1.2.3
                  rule: size(self) == 0 || self.matches('^([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?/)?[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*(:[A-Za-z0-9_][-A-Za-z0-9_.]{0,127}|(:[A-Za-z0-9_][-A-Za-z0-9_.]{0,127})?@(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128}))$')
              networkPolicy:
                description: Opens what the cluster needs in a namespace that denies
                  all traffic, and nothing else.
                properties:
                  archiverEgress:
                    description: |-
                      The archiver's way to its bucket and to whatever gives it credentials. If it
                      is empty, it may reach any address on the port in the archive's URL, or else on 443.
                    items:
                      description: |-
                        NetworkPolicyEgressRule describes a particular set of traffic that is allowed out of pods
                        matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and to.
                        This type is beta-level in 1.8
                      properties:
                        ports:
                          description: |-
                            ports is a list of destination ports for outgoing traffic.
                            Each item in this list is combined using a logical OR. If this field is
                            empty or missing, this rule matches all ports (traffic not restricted by port).
                            If this field is present and contains at least one item, then this rule allows
                            traffic only if the traffic matches at least one port in the list.
                          items:
                            description: NetworkPolicyPort describes a port to allow
                              traffic on
                            properties:
                              endPort:
                                description: |-
                                  endPort indicates that the range of ports from port to endPort if set, inclusive,
                                  should be allowed by the policy. This field cannot be defined if the port field
                                  is not defined or if the port field is defined as a named (string) port.
                                  The endPort must be equal or greater than port.
                                format: int32
                                type: integer
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  port represents the port on the given protocol. This can either be a numerical or named
                                  port on a pod. If this field is not provided, this matches all port names and
                                  numbers.
                                  If present, only traffic on the specified protocol AND port will be matched.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: |-
                                  protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                  If not specified, this field defaults to TCP.
                                type: string
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        to:
                          description: |-
                            to is a list of destinations for outgoing traffic of pods selected for this rule.
                            Items in this list are combined using a logical OR operation. If this field is
                            empty or missing, this rule matches all destinations (traffic not restricted by
                            destination). If this field is present and contains at least one item, this rule
                            allows traffic only if the traffic matches at least one item in the to list.
                          items:
                            description: |-
                              NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                              fields are allowed
                            properties:
                              ipBlock:
                                description: |-
                                  ipBlock defines policy on a particular IPBlock. If this field is set then
                                  neither of the other fields can be.
                                properties:
                                  cidr:
                                    description: |-
                                      cidr is a string representing the IPBlock
                                      Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                    type: string
                                  except:
                                    description: |-
                                      except is a slice of CIDRs that should not be included within an IPBlock
                                      Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                      Except values will be rejected if they are outside the cidr range
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - cidr
                                type: object
                              namespaceSelector:
                                description: |-
                                  namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                  standard label selector semantics; if present but empty, it selects all namespaces.

                                  If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                  the pods matching podSelector in the namespaces selected by namespaceSelector.
                                  Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              podSelector:
                                description: |-
                                  podSelector is a label selector which selects pods. This field follows standard label
                                  selector semantics; if present but empty, it selects all pods.

                                  If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                  the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                  Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  clients:
                    description: Who may reach the client port. If it is empty, nobody
                      may.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  enabled:
                    description: |-
                      Makes the NetworkPolicies `<name>` and, with an archive, `<name>-archiver`. They let
                      members, archiver and operator reach each other and DNS, and allow what is listed below.
                    type: boolean
                  metrics:
                    description: Who may reach the metrics port. If it is empty, nobody
                      may.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              paused:
                default: false
                description: |-
                  Stops the operator from acting on this cluster. Members keep running and
                  status stays fresh.
                type: boolean
              podTemplate:
                description: |-
                  A partial pod template (`metadata` and `spec`) that is merged over
                  Quorate's as `kubectl patch` would: labels, annotations, affinity,
                  tolerations, a priority class, pull secrets, sidecars and so on. An
                  unknown field, or one that overrides what Quorate owns, makes the cluster
                  `Stalled` with the field's name. A change restarts the members one at a time.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              protectSecrets:
                default: true
                description: |-
                  Holds each Secret that this spec names with a finalizer, until no
                  cluster uses it.
                type: boolean
              repair:
                default: {}
                description: When the operator gives up on a member that it cannot
                  reach.
                properties:
                  quorumLoss:
                    default: Manual
                    description: |-
                      Who starts the plan in `status.recovery`. `Manual` waits for a `recover`
                      operation. `Automatic` runs it once every remaining disk has been read and
                      they cannot form a quorum, and never for members that are only out of reach.
                    enum:
                    - Manual
                    - Automatic
                    type: string
                  replaceAfter:
                    default: 30m
                    description: |-
                      How long a member may be stranded (its node lost or drained, or its
                      volume unattachable) before a new one replaces it: a duration such as
                      `30m`, or `Never`. Lost or damaged data is repaired at once regardless.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be Never, or a duration of at least 1s such as
                        90s, 30m or 1h30m
                      rule: self == 'Never' || (self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                        && duration(self) >= duration('1s'))
                type: object
              replicas:
                default: 3
                description: |-
                  The number of members. 0 hibernates the cluster: its pods stop and its
                  volumes stay, and it wakes with the same members. An even number
                  tolerates no more failures than the odd number below it.
                format: int32
                maximum: 9
                minimum: 0
                type: integer
              resources:
                description: |-
                  Requests and limits of the store's container. CPU and memory each get a
                  small request unless they have a request or a limit here. A change
                  restarts the members one at a time, and replaces what an autoscaler has set.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .requests
                  message: cpu must be a quantity that is not negative, such as 500m
                  rule: '!has(self.requests) || !has(self.requests.cpu) || !(type(self.requests[''cpu''])
                    == string ? quantity(self.requests[''cpu'']) : quantity(''0'').add(self.requests[''cpu''])).isLessThan(quantity(''0''))'
                - fieldPath: .limits
                  message: cpu must be a quantity that is not negative, such as 500m
                  rule: '!has(self.limits) || !has(self.limits.cpu) || !(type(self.limits[''cpu''])
                    == string ? quantity(self.limits[''cpu'']) : quantity(''0'').add(self.limits[''cpu''])).isLessThan(quantity(''0''))'
                - fieldPath: .requests
                  message: cpu must not exceed its limit
                  rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.cpu)
                    || !has(self.limits.cpu) || !(type(self.requests[''cpu'']) ==
                    string ? quantity(self.requests[''cpu'']) : quantity(''0'').add(self.requests[''cpu''])).isGreaterThan((type(self.limits[''cpu''])
                    == string ? quantity(self.limits[''cpu'']) : quantity(''0'').add(self.limits[''cpu''])))'
                - fieldPath: .requests
                  message: memory must be a size of at least 1Mi, such as 512Mi
                  rule: '!has(self.requests) || !has(self.requests.memory) || !(type(self.requests[''memory''])
                    == string ? quantity(self.requests[''memory'']) : quantity(''0'').add(self.requests[''memory''])).isLessThan(quantity(''1Mi''))'
                - fieldPath: .limits
                  message: memory must be a size of at least 1Mi, such as 512Mi
                  rule: '!has(self.limits) || !has(self.limits.memory) || !(type(self.limits[''memory''])
                    == string ? quantity(self.limits[''memory'']) : quantity(''0'').add(self.limits[''memory''])).isLessThan(quantity(''1Mi''))'
                - fieldPath: .requests
                  message: memory must not exceed its limit
                  rule: '!has(self.requests) || !has(self.limits) || !has(self.requests.memory)
                    || !has(self.limits.memory) || !(type(self.requests[''memory''])
                    == string ? quantity(self.requests[''memory'']) : quantity(''0'').add(self.requests[''memory''])).isGreaterThan((type(self.limits[''memory''])
                    == string ? quantity(self.limits[''memory'']) : quantity(''0'').add(self.limits[''memory''])))'
              rollout:
                default: {}
                description: How changes reach the members.
                properties:
                  mode:
                    description: |-
                      `Automatic` starts at once. `OnRequest` waits for the annotation
                      `quorate.dev/rollout: now`, and never holds up a repair. The default is
                      the operator's, which is `Automatic` unless its chart says otherwise.
                    enum:
                    - Automatic
                    - OnRequest
                    type: string
                  progressDeadline:
                    default: 10m
                    description: |-
                      How long the rehearsal, and then each member, may take before the cluster
                      is `Stalled`. A member that is only slow is left to finish.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 90s, 10m
                        or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                        && duration(self) >= duration('1s')
                  rehearse:
                    default: true
                    description: Tries a change in a throwaway pod before any member
                      that serves gets it.
                    type: boolean
                type: object
              service:
                default: {}
                description: The Service for clients, `<name>-client`.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add to the Service. `quorate.dev/*`
                      is refused.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' or '.', with an optional DNS prefix and '/'
                      rule: self.all(k, size(k) <= 317 && k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: only Quorate sets quorate.dev/*
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.startsWith(''quorate.dev/''))'
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a Kubernetes label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: |-
                      Labels to add to the Service. Quorate's own are refused: `quorate.dev/*`
                      and the `app.kubernetes.io/` labels `name`, `instance`, `component` and `managed-by`.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of at most 63 letters, digits,
                        '-', '_' or '.', with an optional DNS prefix and '/'
                      rule: self.all(k, size(k) <= 317 && k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    - message: Quorate sets quorate.dev/* and the app.kubernetes.io/
                        labels name, instance, component and managed-by
                      reason: FieldValueForbidden
                      rule: '!self.exists(k, k.startsWith(''quorate.dev/'') || k in
                        [''app.kubernetes.io/name'', ''app.kubernetes.io/instance'',
                        ''app.kubernetes.io/component'', ''app.kubernetes.io/managed-by''])'
                  port:
                    description: |-
                      The port that the Service offers. It defaults to the store's usual one,
                      on which members listen whatever is set here.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  type:
                    default: ClusterIP
                    description: |-
                      The Service's type. The name by which a client outside Kubernetes
                      reaches it belongs in `tls.extraNames`.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              storage:
                default: {}
                description: |-
                  Each member's volume. A larger size grows the volumes in place where their
                  class allows it. Any other change moves the members to new volumes, one at
                  a time. A size that cannot hold the data makes the cluster `Stalled`.
                properties:
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 8Gi
                    description: The size to request, from 64Mi to 1Pi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size from 64Mi to 1Pi, such as 8Gi or 8G
                      rule: 'type(self) == string ? !self.matches(''[eE][-+]?[0-9]{3}'')
                        && isQuantity(self) && !quantity(self).isLessThan(quantity(''64Mi''))
                        && !quantity(self).isGreaterThan(quantity(''1Pi'')) : self
                        >= 67108864 && self <= 1125899906842624'
                  storageClassName:
                    description: |-
                      The storage class. Leave it out for Kubernetes' default class. The empty
                      string binds only to existing volumes that have no class.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of a storage class: lower-case letters,
                        digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                type: object
              tls:
                default: {}
                description: How clients are secured. Peers and agents always use
                  mutual TLS.
                properties:
                  caSecret:
                    description: |-
                      A Secret with a CA in `tls.crt` and `tls.key`, which then signs the certificates
                      of the client port. It never signs those of peers or agents.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  certificateLifetime:
                    default: 2160h
                    description: |-
                      How long the certificates that Quorate issues are valid. They are renewed
                      after two thirds of that, so the rest is how long the operator may be down.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1m, such as 24h or 2160h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                        && duration(self) >= duration('1m')
                  client:
                    default: Mutual
                    description: |-
                      `Mutual` demands a client certificate, `ServerOnly` encrypts without
                      one, and `Disabled` serves plain text. A change restarts the members one
                      at a time, and a client can use only those that run in its own mode.
                    enum:
                    - Mutual
                    - ServerOnly
                    - Disabled
                    type: string
                  clientCASecret:
                    description: |-
                      A Secret with more CAs whose clients are let in, in `ca.crt` or else in
                      `tls.crt`. It needs no key. A change restarts the members one at a time.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  clientSecret:
                    description: |-
                      A Secret with the certificate to publish in `<name>-client`, in `tls.crt` and
                      `tls.key`. Its CA must be that of `caSecret` or one of `clientCASecret`.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  extraNames:
                    description: More DNS names or IP addresses for the server certificates
                      that Quorate issues.
                    items:
                      description: ServerName is a DNS name, which may begin with
                        `*.`, or an IP address.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be a DNS name or an IP address, with no scheme
                          and no port
                        rule: isIP(self) || self.matches('^([*][.])?[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?([.][A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  serverSecret:
                    description: |-
                      A Secret with the certificate that members show to clients, in `tls.crt` and
                      `tls.key`, and if it has one, its CA in `ca.crt`.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lower-case
                        letters, digits, ''-'' and ''.'''
                      rule: size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                type: object
              version:
                description: |-
                  The store's release, as three numbers with dots between. A leading `v`
                  means the same. A change that the store cannot make safely in one step
                  makes the cluster `Stalled`, naming the version to go through.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be three numbers, as in MAJOR.MINOR.PATCH
                  rule: self.matches('^v?(0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){2}$')
            required:
            - version
            type: object
            x-kubernetes-validations:
            - fieldPath: .version
              message: must be a release of etcd 3.5, 3.6 or 3.7
              rule: self.version.matches('^v?3[.][5-7]([.]|$)')
            - fieldPath: .bootstrap.fromBackup.serviceAccountName
              message: must be the same as backup.serviceAccountName, because one
                pod uses both archives; once the cluster is founded, bootstrap can
                be removed
              rule: '!has(self.backup) || !has(self.backup.serviceAccountName) ||
                !has(self.bootstrap) || !has(self.bootstrap.fromBackup) || !has(self.bootstrap.fromBackup.serviceAccountName)
                || size(self.backup.serviceAccountName) == 0 || size(self.bootstrap.fromBackup.serviceAccountName)
                == 0 || self.bootstrap.fromBackup.serviceAccountName == self.backup.serviceAccountName'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            properties:
              backup:
                description: What the archive holds. It is absent without `spec.backup`.
                properties:
                  gaps:
                    description: Stretches that `retention.pointInTime` promises,
                      and the archive lacks.
                    items:
                      description: Span is a stretch of one incarnation's history.
                      properties:
                        from:
                          description: Where it begins.
                          properties:
                            incarnation:
                              description: The history that it is in.
                              type: string
                            revision:
                              description: etcd's revision, or ZooKeeper's zxid.
                              format: int64
                              type: integer
                            time:
                              description: When the cluster was there, as a restore's
                                `time` takes it.
                              type: string
                          type: object
                        to:
                          description: Where it ends.
                          properties:
                            incarnation:
                              description: The history that it is in.
                              type: string
                            revision:
                              description: etcd's revision, or ZooKeeper's zxid.
                              format: int64
                              type: integer
                            time:
                              description: When the cluster was there, as a restore's
                                `time` takes it.
                              type: string
                          type: object
                      required:
                      - from
                      - to
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  lastDrill:
                    description: What came of the last drill.
                    properties:
                      message:
                        description: Why it failed.
                        type: string
                      passed:
                        description: Whether the rebuilt store started, and held what
                          the cluster held.
                        type: boolean
                      revision:
                        description: The revision at which the two were compared.
                        format: int64
                        type: integer
                      time:
                        description: When it ended.
                        format: date-time
                        type: string
                    required:
                    - passed
                    - time
                    type: object
                  snapshots:
                    description: The newest verified snapshots, oldest first.
                    items:
                      description: Snapshot is a full copy of the data in an archive.
                      properties:
                        incarnation:
                          description: The history that it is in.
                          type: string
                        revision:
                          description: etcd's revision, or ZooKeeper's zxid.
                          format: int64
                          type: integer
                        size:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Its size in the archive.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        time:
                          description: When the cluster was there, as a restore's
                            `time` takes it.
                          type: string
                      required:
                      - size
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  windows:
                    description: |-
                      The newest stretches in which any point can be restored, oldest first. While
                      the cluster is written to, the last one's end is brought up to date every 15 s.
                    items:
                      description: Span is a stretch of one incarnation's history.
                      properties:
                        from:
                          description: Where it begins.
                          properties:
                            incarnation:
                              description: The history that it is in.
                              type: string
                            revision:
                              description: etcd's revision, or ZooKeeper's zxid.
                              format: int64
                              type: integer
                            time:
                              description: When the cluster was there, as a restore's
                                `time` takes it.
                              type: string
                          type: object
                        to:
                          description: Where it ends.
                          properties:
                            incarnation:
                              description: The history that it is in.
                              type: string
                            revision:
                              description: etcd's revision, or ZooKeeper's zxid.
                              format: int64
                              type: integer
                            time:
                              description: When the cluster was there, as a restore's
                                `time` takes it.
                              type: string
                          type: object
                      required:
                      - from
                      - to
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              binding:
                description: The Secret with all that a client needs, per the Service
                  Binding specification.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                required:
                - name
                type: object
              certificates:
                description: For each use, the certificate in the cluster's Secrets
                  that expires first.
                items:
                  description: CertificateStatus is the life of a certificate.
                  properties:
                    expires:
                      description: When it expires.
                      format: date-time
                      type: string
                    issued:
                      description: When it was issued.
                      format: date-time
                      type: string
                    use:
                      description: |-
                        `peer` for those that members show each other, `server` for those that they
                        show clients, `client` for the one in the client Secret, and `ca` for the CAs.
                      type: string
                  required:
                  - expires
                  - issued
                  - use
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  `Ready`: the cluster matches its released spec and every member is well, or
                  it has finished hibernating. `Available`: a quorum commits writes. `Degraded`:
                  fewer failures are tolerated than the spec's size allows. `Reconciling`:
                  a step is under way. `Stalled`: a step has missed its deadline or needs an
                  outside change. `RolloutPending`: changes wait for the annotation
                  `quorate.dev/rollout: now`. `Paused`: `spec.paused` is set. `SpaceLow`: a volume
                  or a quota is close to full, which has no bearing on `Ready`. `BackupHealthy`, only
                  with `spec.backup`: the archive is current and its last drill passed.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              incarnation:
                description: The name of the cluster's current history. Founding,
                  a restore and a recovery each start a new one.
                type: string
              lastError:
                description: The error of the latest pass, deletion included. A pass
                  that succeeds clears it.
                type: string
              leader:
                description: The name of the member that leads.
                type: string
              members:
                description: Each seat, and each entry of the store's member list
                  that has none.
                items:
                  description: MemberStatus is the state of one member.
                  properties:
                    id:
                      description: The member's identity, as the store's own tools
                        spell it.
                      type: string
                    lag:
                      description: How many log entries it is behind the leader.
                      format: int64
                      type: integer
                    message:
                      description: The cause of a state other than `Ready`.
                      type: string
                    name:
                      description: The seat's name, such as `main-0`. Its pod is `main-0-0`.
                      type: string
                    node:
                      description: The node that its pod is on.
                      type: string
                    restarts:
                      description: How often its store has been restarted in the current
                        pod.
                      format: int32
                      type: integer
                    role:
                      description: '`Leader`, `Follower` or `Learner`; absent while
                        it has none.'
                      type: string
                    size:
                      anyOf:
                      - type: integer
                      - type: string
                      description: The size of its data.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    state:
                      description: |-
                        `Ready`: it votes and serves. `Starting`: its pod or store is coming up.
                        `Joining`: it is being added. `Down`: it does not serve, and nothing is
                        known against its data. `Leaving`: it is being removed. `DataLost`: its
                        disk is gone or empty. `Damaged`: its data is unusable. `Foreign`: its
                        disk holds someone else's data. `Stranded`: its node or volume is out of
                        reach. `Hibernated`: `replicas` is 0. `Old`: it belongs to the cluster that
                        is being taken over. `Stranger`: the store lists it, but
                        it has no seat.
                      type: string
                    version:
                      description: The version of the store that it runs.
                      type: string
                    zone:
                      description: That node's zone.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes,
                  or -1 before the first pass.
                format: int64
                type: integer
              readyReplicas:
                description: The number of members that vote and serve clients.
                format: int32
                type: integer
              recovery:
                description: The way back to a quorum, for as long as there is none.
                properties:
                  archive:
                    description: Where the archive ends, if that is known.
                    properties:
                      incarnation:
                        description: The history that it is in.
                        type: string
                      revision:
                        description: etcd's revision, or ZooKeeper's zxid.
                        format: int64
                        type: integer
                      time:
                        description: When the cluster was there, as a restore's `time`
                          takes it.
                        type: string
                    type: object
                  id:
                    description: |-
                      What a `recover` operation names to approve this plan. It changes when the
                      facts below do, and is absent while there is no source.
                    type: string
                  mayLose:
                    description: What running the plan may lose.
                    type: string
                  position:
                    description: 'How far the source has got: a survivor''s `position`,
                      or the archive''s `revision`.'
                    format: int64
                    type: integer
                  revision:
                    description: The last revision that the source is known to hold.
                    format: int64
                    type: integer
                  source:
                    description: The survivor whose data would be used, or `archive`.
                    type: string
                  survivors:
                    description: The members whose data has been read, newest first.
                    items:
                      description: Survivor is a member whose data is whole.
                      properties:
                        learner:
                          description: Whether it had no vote.
                          type: boolean
                        name:
                          description: Its seat's name.
                          type: string
                        position:
                          description: 'How far it has got in the log: etcd''s raft
                            index, or ZooKeeper''s zxid.'
                          format: int64
                          type: integer
                        revision:
                          description: The revision that it is known to hold, which
                            can be compared with the archive's.
                          format: int64
                          type: integer
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  unproven:
                    description: 'Why `quorumLoss: Automatic` does not, or would not,
                      run the plan unasked.'
                    type: string
                  unread:
                    description: The members that could not be read, and may hold
                      newer data.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              replicas:
                description: The number of members.
                format: int32
                type: integer
              selector:
                description: A label selector for the members' pods.
                type: string
              serviceName:
                description: The name of the Service for clients.
                type: string
              tolerates:
                description: How many more members may fail before the quorum is lost.
                format: int32
                type: integer
              version:
                description: The version that the members really run; the oldest,
                  if they differ.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .metadata
          message: metadata.name must be at most 49 characters, to leave room for
            the names derived from it
          rule: size(self.metadata.name) <= 49
        - fieldPath: .metadata
          message: metadata.name must start with a letter and hold only lower-case
            letters, digits and '-', because Services are named after it
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
