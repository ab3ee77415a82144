{{- if include "rouse.intercepts" . }}
# It grants nothing. It owns rouse's EndpointSlices in every namespace, so that Kubernetes deletes
# them along with this release.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "rouse.sliceOwner" . | quote }}
  labels: {{- include "rouse.labels" . | nindent 4 }}
{{- else if contains "slice_owner" (dig "data" "rouse.yaml" "" (lookup "v1" "ConfigMap" .Release.Namespace (include "rouse.name" .))) }}
{{- /* An upgrade that turns it off would leave these Services without an endpoint. */}}
{{- $dependants := list }}
{{- range $slice := (lookup "discovery.k8s.io/v1" "EndpointSlice" "" "").items }}
{{- range $slice.metadata.ownerReferences }}
{{- if eq .name (include "rouse.sliceOwner" $) }}
{{- $dependants = append $dependants (printf "%s/%s" $slice.metadata.namespace (get $slice.metadata.labels "kubernetes.io/service-name")) }}
{{- end }}
{{- end }}
{{- end }}
{{- with $dependants }}
{{- fail (printf "these Services need intercept=true until their Gateways have gone or rouse/intercept has left their selectors: %s" (uniq . | join ", ")) }}
{{- end }}
{{- end }}
