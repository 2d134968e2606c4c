{{- /* The renderer starts at "gvList". Each kind gets a table of its fields by their full paths. */ -}}
{{- define "gvList" -}}
<!-- Generated from api/v1alpha1 by `make generate`. Edit the Go types, not this page. -->

# API reference

The API server checks each manifest against the limits below, and names the field and the reason when it refuses one.
`kubectl explain` prints the same text. [`examples/`](../examples) has whole manifests.
{{- range $version := . }}
{{- range $version.SortedKinds }}
{{- $kind := $version.TypeForKind . }}
{{- if not (hasSuffix "List" .) }}

## {{ . }}

`apiVersion: {{ $version.GroupVersionString }}`, `kind: {{ . }}`

{{ $kind.Doc }}
{{- range $kind.Members }}
{{- if eq .Name "spec" }}

### Spec

{{ .Doc }}

| Field | Type | Default | Meaning |
| --- | --- | --- | --- |
{{- template "rows" dict "of" .Type "path" "" "defaults" true }}
{{- else if eq .Name "status" }}

### Status

{{ .Doc }}

| Field | Type | Meaning |
| --- | --- | --- |
{{- template "rows" dict "of" .Type "path" "" "defaults" false }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{ end -}}
