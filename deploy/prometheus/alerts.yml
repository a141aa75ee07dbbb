# Example rules for the dashboard's /metrics, scraped as the job "irisedge". List this file under rule_files.
groups:
  - name: irisedge
    rules:
      - alert: IrisedgeDashboardDown
        expr: up{job="irisedge"} == 0 or irisedge_dashboard_live == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The dashboard is not storing visits. The broker queues them, up to its limit.

      # While the dashboard is not live, what it knows of the kiosks is out of date.
      - alert: IrisedgeKioskOffline
        expr: irisedge_fleet_online == 0 and on (instance) irisedge_dashboard_live == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} is not connected."

      - alert: IrisedgeKioskProblem
        expr: |
          irisedge_fleet_problem
          and on (instance, device) irisedge_fleet_online == 1
          and on (instance) irisedge_dashboard_live == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} reports {{ $labels.kind }}. The dashboard says what to do."

      - alert: IrisedgeUnusableMessages
        expr: increase(irisedge_dashboard_messages_total{outcome=~"malformed|misdated"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Some messages are {{ $labels.outcome }}."
