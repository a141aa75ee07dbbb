# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'irisedge_dashboard_live{instance="a"}', values: 1x20 0x20}
      - {series: 'irisedge_fleet_online{instance="a", device="gate"}', values: 0x40}
      - {series: 'irisedge_fleet_problem{instance="a", device="gate", kind="offline"}', values: 1x40}
      - {series: 'irisedge_fleet_online{instance="a", device="lobby"}', values: 1x40}
      - {series: 'irisedge_fleet_problem{instance="a", device="lobby", kind="camera_turned"}', values: 1x40}
      - {series: 'irisedge_dashboard_messages_total{outcome="malformed"}', values: 0x10 3x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: IrisedgeKioskOffline}
      - {eval_time: 15m, alertname: IrisedgeDashboardDown}
      - eval_time: 15m
        alertname: IrisedgeKioskOffline
        exp_alerts:
          - exp_labels: {instance: a, device: gate, severity: warning}
            exp_annotations: {summary: gate is not connected.}
      - eval_time: 15m
        alertname: IrisedgeKioskProblem
        exp_alerts:
          - exp_labels: {instance: a, device: lobby, kind: camera_turned, severity: warning}
            exp_annotations: {summary: lobby reports camera_turned. The dashboard says what to do.}
      - eval_time: 15m
        alertname: IrisedgeUnusableMessages
        exp_alerts:
          - exp_labels: {outcome: malformed, severity: info}
            exp_annotations: {summary: Some messages are malformed.}
      - eval_time: 30m
        alertname: IrisedgeDashboardDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "The dashboard is not storing visits. The broker queues them, up to its limit."}
      - {eval_time: 30m, alertname: IrisedgeKioskOffline}
      - {eval_time: 30m, alertname: IrisedgeKioskProblem}
