# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: wakes that fail, on any replica, but not for want of room
    interval: 1m
    input_series:
      - {series: 'rouse_wakes_total{job="r",instance="a",service="broken",result="error"}', values: 0+1x10 10x30}
      - {series: 'rouse_wakes_total{job="r",instance="b",service="broken",result="timeout"}', values: 0+1x10 10x30}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="broken",result="ready"}', values: 0+2x10 20x30}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="broken",result="unschedulable"}', values: 0+50x40}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="crowded",result="unschedulable"}', values: 0+1x40}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="crowded",result="error"}', values: 0x40}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="sound",result="ready"}', values: 0+10x40}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="sound",result="error"}', values: 0+1x40}
    alert_rule_test:
      - alertname: RouseWakesFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: r, service: broken, severity: warning}
            exp_annotations:
              summary: 50% of the wakes of broken fail
              description: "`rouse why broken` names the cause."
      - {alertname: RouseWakesFailing, eval_time: 30m, exp_alerts: []}

  - name: the first wake of a service, of which only its counters at 0 were known
    interval: 1m
    input_series:
      - {series: 'rouse_wakes_total{job="r",instance="a",service="new",result="error"}', values: 0x5 1x10}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="new",result="timeout"}', values: 0x16}
      - {series: 'rouse_wakes_total{job="r",instance="a",service="new",result="ready"}', values: 0x16}
    alert_rule_test:
      - {alertname: RouseWakesFailing, eval_time: 5m, exp_alerts: []}
      - alertname: RouseWakesFailing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: r, service: new, severity: warning}
            exp_annotations:
              summary: 100% of the wakes of new fail
              description: "`rouse why new` names the cause."

  - name: a queue that goes on growing, but not one that a wake ends or that stays level
    interval: 1m
    input_series:
      - {series: 'rouse_requests_held{job="r",instance="a",service="stuck"}', values: 0+10x12}
      - {series: 'rouse_requests_held{job="r",instance="b",service="stuck"}', values: 0+5x12}
      - {series: 'rouse_requests_held{job="r",instance="a",service="woken"}', values: 0x5 50+50x3 0x3}
      - {series: 'rouse_requests_held{job="r",instance="a",service="level"}', values: 40x12}
      - {series: 'rouse_requests_held{job="r",instance="a",service="short"}', values: 0 0 0+1x10}
    alert_rule_test:
      - {alertname: RouseHoldQueueGrowing, eval_time: 4m, exp_alerts: []}
      - alertname: RouseHoldQueueGrowing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: r, service: stuck, severity: warning}
            exp_annotations:
              summary: 135 requests wait for stuck, and the queue is growing
              description: "`rouse why stuck` says what they wait for."

  - name: a pool that stays nearly full of one resource
    interval: 1m
    input_series:
      - {series: 'rouse_pool_resources{job="r",pool="gpus",resource="nvidia.com/gpu",kind="capacity"}', values: 10x20}
      - {series: 'rouse_pool_resources{job="r",pool="gpus",resource="nvidia.com/gpu",kind="allocated"}', values: 9x20}
      - {series: 'rouse_pool_resources{job="r",pool="gpus",resource="cpu",kind="capacity"}', values: 10x20}
      - {series: 'rouse_pool_resources{job="r",pool="gpus",resource="cpu",kind="allocated"}', values: 8x20}
      - {series: 'rouse_pool_resources{job="r",pool="gpus",resource="cpu",kind="requested"}', values: 30x20}
    alert_rule_test:
      - {alertname: RousePoolNearCapacity, eval_time: 10m, exp_alerts: []}
      - alertname: RousePoolNearCapacity
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: r, pool: gpus, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: Pool gpus uses 90% of its nvidia.com/gpu
              description: The next wake in it may have to wait for room.

  - name: a refused reload, right after a good one and for as long as the file is bad
    interval: 1m
    input_series:
      - {series: 'rouse_config_refused{job="r",instance="stuck"}', values: 0x2 1x200}
      - {series: 'rouse_config_reloads_total{job="r",instance="stuck",result="applied"}', values: 0 1x202}
      - {series: 'rouse_config_reloads_total{job="r",instance="stuck",result="refused"}', values: 0x2 1x200}
      - {series: 'rouse_config_refused{job="r",instance="mended"}', values: 0x2 1x5 0x194}
    alert_rule_test:
      - alertname: RouseReloadRefused
        eval_time: 10m
        exp_alerts: &stuck
          - exp_labels: {job: r, instance: stuck, severity: warning}
            exp_annotations:
              summary: stuck refused a changed configuration
              description: rouse status names the errors. Until they are mended, rouse may not start again.
      - {alertname: RouseReloadRefused, eval_time: 3h, exp_alerts: *stuck}

  - name: a certificate that goes on failing, but not a CA's short outage
    interval: 1m
    input_series:
      - {series: 'rouse_acme_failing{job="r",instance="i",host="a.test",directory="d"}', values: 1x70}
      - {series: 'rouse_acme_failing{job="r",instance="i",host="b.test",directory="d"}', values: 0x40 1x30}
    alert_rule_test:
      - alertname: RouseCertificateFailing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {job: r, instance: i, host: a.test, directory: d, severity: warning}
            exp_annotations:
              summary: i cannot get a certificate for a.test
              description: "`rouse status` names the cause, and the date on which the present one expires."
