{{/* The settings that must agree with the chart's other objects. */}}
{{- define "rouse.ownSettings" -}}
{{- $service := printf "%s/%s" .Release.Namespace (include "rouse.name" .) -}}
listeners:
  - address: ":8080"
    proxy_protocol: {{ .Values.proxyProtocol }}
  {{- if .Values.https.enabled }}
  - address: ":8443"
    proxy_protocol: {{ .Values.proxyProtocol }}
    {{- if .Values.https.defaultSecret }}
    tls: {certificates: [{cert: /etc/rouse/tls/tls.crt, key: /etc/rouse/tls/tls.key}]}
    {{- else }}
    tls: {}
    {{- end }}
  {{- end }}
  {{- range .Values.tcp }}
  - address: ":{{ .port }}"
    proxy_protocol: {{ $.Values.proxyProtocol }}
    tcp: {{ .service | quote }}
  {{- end }}
admin: {address: ":9901", token_file: /etc/rouse/admin/token}
timeouts:
  linger: {{ .Values.shutdown.lingerSeconds }}s
  drain: {{ .Values.shutdown.drainSeconds }}s
cluster:
  ingress_class: {{ .Values.ingressClass.name | quote }}
  namespaces: {{ toJson .Values.namespaces }}
  {{- if .Values.nginxDefaults }}
  nginx_defaults: true
  {{- end }}
  peers: {service: {{ $service }}-peers}
  {{- if include "rouse.intercepts" . }}
  advertise: ${POD_IP}
  slice_owner: {{ include "rouse.sliceOwner" . | quote }}
  {{- end }}
  {{- with include "rouse.gateway" . | fromYaml }}
  gateway_controller: {{ quote .controllerName }}
  gateway_service_type: {{ .serviceType }}
  {{- end }}
  {{- if not (include "rouse.hasEnvironments" .) }}
  environments: false
  {{- end }}
  {{- if and .Values.publish.enabled .Values.publish.address }}
  publish: {address: {{ .Values.publish.address | quote }}}
  {{- else if .Values.publish.enabled }}
  publish: {service: {{ $service }}}
  {{- end }}
{{- end }}

{{/* rouse.yaml. */}}
{{- define "rouse.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $setBy := dict
      "listeners" "http, https and tcp" "admin" "admin"
      "timeouts.linger" "shutdown.lingerSeconds" "timeouts.drain" "shutdown.drainSeconds"
      "cluster.ingress_class" "ingressClass.name" "cluster.namespaces" "namespaces"
      "cluster.peers" "replicas" "cluster.publish" "publish"
      "cluster.advertise" "intercept" "cluster.slice_owner" "intercept"
      "cluster.gateway_controller" "gateway" "cluster.gateway_service_type" "gateway"
      "cluster.environments" "environments" -}}
{{- range $setting, $values := $setBy -}}
{{- $path := splitList "." $setting -}}
{{- $section := ternary $config (get $config (first $path) | default dict) (eq (len $path) 1) -}}
{{- if hasKey $section (last $path) -}}
{{- fail (printf "the chart writes config.%s itself; see the values under %s" $setting $values) -}}
{{- end -}}
{{- end -}}
{{- mustMergeOverwrite $config (include "rouse.ownSettings" . | fromYaml) | toYaml -}}
{{- end }}

{{/* The settings whose change replaces the pods. With reloadConfig, those that rouse cannot reload. */}}
{{- define "rouse.replacingSettings" -}}
{{- if .Values.reloadConfig -}}
{{- $config := include "rouse.config" . | fromYaml -}}
{{- list $config.workers (omit $config.cluster "shared_hosts" "publish") | toJson -}}
{{- else -}}
{{- include "rouse.config" . -}}
{{- end -}}
{{- end }}
