{{- $gateway := include "rouse.gateway" . | fromYaml }}
{{- if and $gateway.createClass (.Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1/GatewayClass") }}
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ quote $gateway.className }}
  labels: {{- include "rouse.labels" . | nindent 4 }}
spec:
  controllerName: {{ quote $gateway.controllerName }}
{{- end }}
