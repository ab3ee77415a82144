{{/* Short enough for any suffix here to stay within 63 characters. */}}
{{- define "rouse.name" -}}
{{- $name := ternary .Release.Name (printf "%s-rouse" .Release.Name) (contains "rouse" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside rouse's namespace, where two releases of one name could meet. */}}
{{- define "rouse.qualifiedName" -}}
{{ .Release.Namespace }}:{{ include "rouse.name" . }}
{{- end }}

{{/* Takes (list ROOT VALUE), for a value that is true, false or auto. Empty if it is off. */}}
{{- define "rouse.isOn" -}}
{{- $value := toString (last .) -}}
{{- if or (eq $value "true") (and (ne $value "false") (empty (first .).Values.namespaces)) }}on{{ end -}}
{{- end }}

{{- define "rouse.intercepts" -}}
{{ include "rouse.isOn" (list . .Values.intercept) }}
{{- end }}

{{- define "rouse.hasEnvironments" -}}
{{ include "rouse.isOn" (list . .Values.environments) }}
{{- end }}

{{/* The values under `gateway`, as YAML, with their defaults worked out. Empty if it is off. */}}
{{- define "rouse.gateway" -}}
{{- $given := .Values.gateway | default dict -}}
{{- $enabled := dig "enabled" "auto" $given | toString -}}
{{- if and (include "rouse.intercepts" .) (ne $enabled "false") -}}
{{- $class := $given.className | default .Values.ingressClass.name -}}
{{- $suffix := ternary "" (print "/" $class) (eq $class "rouse") -}}
className: {{ quote $class }}
createClass: {{ dig "createClass" "auto" $given | quote }}
controllerName: {{ $given.controllerName | default (print "rouse/gateway-controller" $suffix) | quote }}
serviceType: {{ $given.serviceType | default "LoadBalancer" }}
{{- else if eq $enabled "true" -}}
{{- fail "gateway.enabled needs intercept=true, since a Gateway's Service leads to rouse as an intercepted one does" -}}
{{- end -}}
{{- end }}

{{- define "rouse.sliceOwner" -}}
{{ include "rouse.qualifiedName" . }}:slices
{{- end }}

{{- define "rouse.identity" -}}
app.kubernetes.io/name: rouse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rouse.selector" -}}
{{ include "rouse.identity" . }}
app.kubernetes.io/component: proxy
{{- end }}

{{- define "rouse.labels" -}}
{{ include "rouse.identity" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list ROOT SUFFIX). */}}
{{- define "rouse.metadata" -}}
{{- $root := first . -}}
name: {{ include "rouse.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "rouse.labels" $root | nindent 2 }}
{{- end }}

{{- define "rouse.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{ .Values.serviceAccount.name | default (include "rouse.name" .) }}
{{- else -}}
{{ required "serviceAccount.name is needed if serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end -}}
{{- end }}

{{/* What rouse's container and the uninstall hook's have in common. */}}
{{- define "rouse.container" -}}
{{- $repository := required "set image.repository to where you pushed rouse's image" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* The same for their pods. */}}
{{- define "rouse.pod" -}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "hostAliases" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "rouse.tokenSecret" -}}
{{ .Values.admin.existingSecret | default (printf "%s-admin" (include "rouse.name" .)) }}
{{- end }}

{{- define "rouse.tokenVolume" -}}
name: token
secret:
  secretName: {{ include "rouse.tokenSecret" . | quote }}
  items: [{key: token, path: token}]
{{- end }}
