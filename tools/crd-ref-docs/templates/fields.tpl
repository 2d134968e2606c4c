{{- /* A row for each field of .of, and below it those of its own fields if its type is ours. */ -}}
{{- define "rows" -}}
{{- range .of.Members }}
{{- $path := print $.path .Name }}
{{- $nested := and .Type.Members (contains "quorate" .Type.Package) }}
| `{{ $path }}` | {{ template "type" .Type }}{{ template "limits" . }} |
{{- if $.defaults }} {{ if has "Required: {}" .Validation }}required{{ else if and .Default (not $nested) }}`{{ .Default }}`{{ end }} |{{ end }}
{{- " " }}{{ .Doc | replace "\n" " " | replace "|" "\\|" }} |
{{- if $nested }}
{{- template "rows" dict "of" .Type "path" (print $path (ternary "[]." "." (hasPrefix "[]" .Type.String))) "defaults" $.defaults }}
{{- end }}
{{- end }}
{{- end -}}

{{- /* A type as a writer of YAML thinks of it. */ -}}
{{- define "type" -}}
{{- $plain := dict "int32" "integer" "int64" "integer" "bool" "boolean" "string" "string" "ServiceType" "string" "Quantity" "quantity" "IntOrString" "integer or string" "RawExtension" "object" -}}
{{- if hasPrefix "[]" .String }}list of {{ template "type" .UnderlyingType }}
{{- else if hasPrefix "*" .String }}{{ template "type" .UnderlyingType }}
{{- else if .ValueType }}map of {{ template "type" .ValueType }}
{{- else if hasKey $plain .Name }}{{ get $plain .Name }}
{{- else if not (contains "quorate" .Package) }}{{ markdownRenderTypeLink . }}
{{- else if .IsAlias }}{{ template "type" .UnderlyingType }}
{{- else }}object
{{- end }}
{{- end -}}

{{- define "limits" -}}
{{- $m := .Markers -}}
{{- with $m.Get "kubebuilder:validation:Enum" }}: `{{ join "`, `" . }}`{{ end }}
{{- with $m.Get "kubebuilder:validation:Maximum" }}, {{ $m.Get "kubebuilder:validation:Minimum" }} to {{ . }}{{ end }}
{{- with $m.Get "kubebuilder:validation:MaxLength" }}, at most {{ . }} characters{{ end }}
{{- with $m.Get "kubebuilder:validation:MaxProperties" }}, at most {{ . }} keys{{ end }}
{{- end -}}
