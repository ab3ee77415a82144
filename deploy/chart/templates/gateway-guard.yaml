{{- /* Refuses an upgrade that would leave the Services of Gateways without an endpoint. */}}
{{- $running := dig "data" "rouse.yaml" "" (lookup "v1" "ConfigMap" .Release.Namespace (include "rouse.name" .)) | fromYaml }}
{{- $former := dig "cluster" "gateway_controller" "" $running }}
{{- if and $former (ne $former (include "rouse.gateway" . | fromYaml | dig "controllerName" "")) }}
{{- $dependants := list }}
{{- range (lookup "v1" "Service" "" "").items }}
{{- if eq (dig "metadata" "annotations" "gateway.rouse/controller" "" .) $former }}
{{- $dependants = append $dependants (printf "%s/%s" .metadata.namespace .metadata.name) }}
{{- end }}
{{- end }}
{{- with $dependants }}
{{- fail (printf "these Services need the controller %s until their Gateways have gone: %s" $former (join ", " .)) }}
{{- end }}
{{- end }}
