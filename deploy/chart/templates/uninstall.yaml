{{- if include "rouse.intercepts" . }}
# Once rouse has gone, an intercepted Service or a Gateway's would have no endpoints.
{{ include "rouse.uninstallHook" (list . "check" 0 (list "can-uninstall")) }}
{{- end }}
{{- if .Values.wakeOnUninstall }}
---
# Once rouse has gone, nothing would wake the workloads that it put to sleep. The pin keeps them
# from sleeping again before that.
{{ include "rouse.uninstallHook" (list . "wake-all" 2 (list "wake" "--all" "--for" "10m")) }}
{{- end }}
