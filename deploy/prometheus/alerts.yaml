# Name this file in Prometheus' rule_files, or make it the spec of a PrometheusRule.
groups:
  - name: rouse
    rules:
      # A wake that found no room says nothing about the service, so it counts neither way.
      - alert: RouseWakesFailing
        expr: |
          sum by (job, service) (increase(rouse_wakes_total{result=~"error|timeout"}[15m]))
          / sum by (job, service) (increase(rouse_wakes_total{result!="unschedulable"}[15m]))
          > 0.25
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the wakes of {{ $labels.service }} fail"
          description: "`rouse why {{ $labels.service }}` names the cause."

      # A queue grows during every wake, so only one that goes on growing counts.
      - alert: RouseHoldQueueGrowing
        expr: |
          sum by (job, service) (rouse_requests_held) >= 10
          and sum by (job, service) (deriv(rouse_requests_held[3m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} requests wait for {{ $labels.service }}, and the queue is growing"
          description: "`rouse why {{ $labels.service }}` says what they wait for."

      - alert: RousePoolNearCapacity
        expr: |
          max by (job, pool, resource) (rouse_pool_resources{kind="allocated"})
          / max by (job, pool, resource) (rouse_pool_resources{kind="capacity"})
          >= 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource }}"
          description: "The next wake in it may have to wait for room."

      - alert: RouseReloadRefused
        expr: rouse_config_refused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refused a changed configuration"
          description: "rouse status names the errors. Until they are mended, rouse may not start again."

      # A CA's short outage does no harm, since renewal starts long before a certificate expires.
      - alert: RouseCertificateFailing
        expr: rouse_acme_failing == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot get a certificate for {{ $labels.host }}"
          description: "`rouse status` names the cause, and the date on which the present one expires."
