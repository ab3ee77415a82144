{{- $gateway := include "rouse.gateway" . | fromYaml }}
{{- $create := $gateway.createClass | default "false" }}
{{- if and (eq $create "auto") .Values.ingressClass.create (.Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1/GatewayClass") }}
{{- /* Helm would refuse the whole release over a class that it has not made. */}}
{{- $present := lookup "gateway.networking.k8s.io/v1" "GatewayClass" "" $gateway.className }}
{{- $create = or (empty $present) (ne (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $present) "") | toString }}
{{- end }}
{{- if eq $create "true" }}
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ quote $gateway.className }}
  labels: {{- include "rouse.labels" . | nindent 4 }}
spec:
  controllerName: {{ quote $gateway.controllerName }}
{{- end }}
