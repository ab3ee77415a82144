{{/* docs/reference/chart.md says what each of these rights is for. */}}

{{/* In each namespace that rouse serves. */}}
{{- define "rouse.servingRules" -}}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
{{- if .Values.publish.enabled }}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [patch]}
{{- end }}
{{- if or .Values.https.enabled .Values.rbac.secrets }}
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
{{- end }}
- {apiGroups: [""], resources: [services, pods], verbs: [list, watch]}
{{- if .Values.rbac.patchPods }}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- if .Values.rbac.status }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [rouse.status], verbs: [create, patch]}
{{- end }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
{{- if include "rouse.intercepts" . }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, patch, delete]}
{{- end }}
{{- if include "rouse.hasEnvironments" . }}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch, patch]}
- {apiGroups: [batch], resources: [cronjobs/status], verbs: [patch]}
{{- end }}
{{- if include "rouse.gateway" . }}
{{- range list "gateways" "httproutes" "grpcroutes" "tlsroutes" "tcproutes" "backendtlspolicies" }}
- {apiGroups: [gateway.networking.k8s.io], resources: [{{ . }}], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [{{ . }}/status], verbs: [patch]}
{{- end }}
- {apiGroups: [gateway.networking.k8s.io], resources: [referencegrants], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
- {apiGroups: [""], resources: [services], verbs: [create, patch, delete]}
{{- end }}
{{- $builtIn := list (dict "group" "apps" "resource" "deployments") (dict "group" "apps" "resource" "statefulsets") }}
{{- range concat $builtIn .Values.rbac.workloadKinds }}
- {apiGroups: [{{ quote .group }}], resources: [{{ .resource }}], verbs: [list, watch{{ if $.Values.rbac.patchWorkloads }}, patch{{ end }}]}
- {apiGroups: [{{ quote .group }}], resources: [{{ .resource }}/scale], verbs: [get, patch]}
{{- end }}
{{- end }}

{{/* On kinds that have no namespace. There may be none. */}}
{{- define "rouse.clusterRules" -}}
{{- $everywhere := empty .Values.namespaces }}
{{- $kubelet := .Values.rbac.kubelet }}
{{- if or $everywhere .Values.ingressClass.default }}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list, watch]}
{{- end }}
{{- if or (has $kubelet (list "direct" "proxy")) (and $everywhere (eq $kubelet "auto")) }}
- {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
{{- end }}
{{- if include "rouse.intercepts" . }}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [{{ include "rouse.sliceOwner" . | quote }}], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
{{- else if include "rouse.hasEnvironments" . }}
- {apiGroups: [""], resources: [namespaces], resourceNames: {{ toJson .Values.namespaces }}, verbs: [list, watch]}
{{- end }}
{{- if include "rouse.gateway" . }}
- {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses/status], verbs: [patch]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    {{- range list "gatewayclasses" "gateways" "httproutes" "grpcroutes" "tlsroutes" "tcproutes" "backendtlspolicies" "referencegrants" }}
    - {{ . }}.gateway.networking.k8s.io
    {{- end }}
  verbs: [list, watch]
{{- end }}
{{- if eq $kubelet "proxy" }}
- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
{{- end }}
{{- end }}

{{/* In rouse's own namespace. */}}
{{- define "rouse.ownRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "rouse.name" . }}-peers], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [rouse.workloads, {{ include "rouse.name" . }}-peers-hosts], verbs: [list, watch, patch]}
{{- if include "rouse.intercepts" . }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "rouse.name" . }}-peers-ports], verbs: [list, watch, patch]}
{{- end }}
{{ include "rouse.endpointRules" . }}
{{- if and .Values.publish.enabled (not .Values.publish.address) }}
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- define "rouse.endpointRules" -}}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- end }}

{{/* A role and its binding. Takes (list ROOT NAMESPACE SUFFIX RULES); no namespace means the cluster. */}}
{{- define "rouse.grant" -}}
{{- $root := index . 0 }}
{{- $namespace := index . 1 }}
{{- $name := print (include "rouse.qualifiedName" $root) (index . 2) }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "rouse.labels" $root | fromYaml) }}
{{- with $namespace }}
{{- $_ := set $metadata "namespace" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- index . 3 | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "rouse.serviceAccount" $root | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
