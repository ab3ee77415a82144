{{/*
A Job that runs one of rouse's commands before an uninstall. Helm runs such Jobs in the order of
their names. Takes (list ROOT NAME RETRIES ARGUMENTS).
*/}}
{{- define "rouse.uninstallHook" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "rouse.metadata" (list $root (print "-" $name)) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: {{ index . 2 }}
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "rouse.identity" $root | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
    spec:
      {{- include "rouse.pod" $root | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: {{ $name }}
          {{- include "rouse.container" $root | nindent 10 }}
          args: {{ index . 3 | toJson }}
          env:
            - {name: ROUSE_ADMIN, value: "{{ include "rouse.name" $root }}-peers.{{ $root.Release.Namespace }}.svc:9901"}
            - {name: ROUSE_TOKEN_FILE, value: /etc/rouse/admin/token}
          volumeMounts:
            - {name: token, mountPath: /etc/rouse/admin, readOnly: true}
      volumes:
        - {{- include "rouse.tokenVolume" $root | nindent 10 }}
{{- end }}
