{{- if include "rouse.intercepts" . }}
# It grants nothing. It owns rouse's EndpointSlices in every namespace, so that Kubernetes deletes
# them along with this release.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "rouse.sliceOwner" . | quote }}
  labels: {{- include "rouse.labels" . | nindent 4 }}
{{- end }}
