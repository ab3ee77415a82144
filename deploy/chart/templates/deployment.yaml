apiVersion: apps/v1
kind: Deployment
metadata: {{- include "rouse.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "rouse.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "rouse.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "rouse.replacingSettings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "rouse.pod" . | nindent 6 }}
      serviceAccountName: {{ include "rouse.serviceAccount" . | quote }}
      {{- /* Before it lingers, a pod may take a minute to leave the intercepted Services. */}}
      {{- $leaving := ternary 0 62 (empty (include "rouse.intercepts" .)) }}
      terminationGracePeriodSeconds: {{ add $leaving .Values.shutdown.lingerSeconds .Values.shutdown.drainSeconds 5 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "rouse.selector" $ | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
        {{- end }}
      containers:
        - name: rouse
          {{- include "rouse.container" . | nindent 10 }}
          args: [run, --config, /etc/rouse/config/rouse.yaml]
          env:
            - {name: XDG_STATE_HOME, value: /var/lib}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            # For `kubectl exec ... -- rouse status`.
            - {name: ROUSE_TOKEN_FILE, value: /etc/rouse/admin/token}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.https.enabled }}
            - {name: https, containerPort: 8443}
            {{- end }}
            {{- range .Values.tcp }}
            - {name: tcp-{{ .port }}, containerPort: {{ .port }}}
            {{- end }}
            - {name: admin, containerPort: 9901}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          # Patient, since a restart cuts every request that the pod holds.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/rouse/config, readOnly: true}
            - {name: token, mountPath: /etc/rouse/admin, readOnly: true}
            - {name: state, mountPath: /var/lib/rouse}
            {{- if .Values.https.defaultSecret }}
            - {name: tls, mountPath: /etc/rouse/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "rouse.name" . }}}
        - {{- include "rouse.tokenVolume" . | nindent 10 }}
        - name: state
          emptyDir: {sizeLimit: 16Mi}
        {{- with .Values.https.defaultSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
