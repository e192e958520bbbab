{{- /* Each is made once, and kept across upgrades. */ -}}
{{- if not .Values.auth.secret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "somkit.auth" . }}
data:
  {{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "somkit.auth" .)).data }}
  {{- $kept | default (dict "token" (randAlphaNum 40 | b64enc) "read-token" (randAlphaNum 40 | b64enc)) | toYaml | nindent 2 }}
{{- end }}
---
{{- if and .Values.tls.enabled (not .Values.tls.secret) }}
{{- if .Values.tls.clientCertificates }}{{ fail "tls.clientCertificates needs tls.secret" }}{{ end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "somkit.tls" . }}
data:
  {{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "somkit.tls" .)).data }}
  {{- $host := print .Release.Name "." .Release.Namespace }}
  {{- $made := genSelfSignedCert .Release.Name (list "127.0.0.1") (list .Release.Name $host (print $host ".svc") "localhost") 3650 }}
  {{- $kept | default (dict "tls.crt" ($made.Cert | b64enc) "tls.key" ($made.Key | b64enc)) | toYaml | nindent 2 }}
{{- end }}
