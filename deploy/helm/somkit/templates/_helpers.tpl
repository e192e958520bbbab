{{- define "somkit.labels" -}}
app.kubernetes.io/name: somkit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "somkit.auth" -}}{{ .Values.auth.secret | default (print .Release.Name "-auth") }}{{- end }}
{{- define "somkit.tls" -}}{{ .Values.tls.secret | default (print .Release.Name "-tls") }}{{- end }}
