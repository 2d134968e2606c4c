{{- /* As templates rather than in crds/, so that an upgrade updates them. */ -}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
