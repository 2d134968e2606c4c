apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "quorate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quorate.labels" . | nindent 4 }}

{{- $name := include "quorate.globalName" . }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "quorate.grant" (dict "root" $ "name" $name "namespace" . "rules" "quorate.rules.clusters") }}
{{- end }}

{{- $reads := (.Values.rbac | default dict).clusterReads }}
{{- if not (kindIs "bool" $reads) }}
{{- $reads = empty .Values.watchNamespaces }}
{{- end }}
{{- if $reads }}
{{- include "quorate.grant" (dict "root" . "name" (print $name ":reads") "rules" "quorate.rules.reads") }}
{{- end }}

{{- if .Values.leaderElection }}
{{- include "quorate.grant" (dict "root" . "name" (print $name ":election") "namespace" .Release.Namespace "rules" "quorate.rules.election") }}
{{- end }}
