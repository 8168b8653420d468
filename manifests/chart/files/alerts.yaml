groups:
  - name: portcullis
    rules:
      - alert: PortcullisDown
        expr: absent(portcullis_ready{job="portcullis"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Portcullis replica is ready, so writes that grant access are refused or go unjudged.
      - alert: PortcullisCallsFailing
        expr: |
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".+\\.portcullis\\.internal", error_type="calling_webhook_error"}[5m])) > 0
          or sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.portcullis\\.internal"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server's calls to Portcullis are failing.
      - alert: PortcullisErrors
        expr: sum by (reason) (rate(portcullis_errors_total{reason=~"policy_failure|unconfirmed|overloaded|bad_review|too_large|audit|internal"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Portcullis keeps counting errors of the kind {{ $labels.reason }}.
      - alert: PortcullisSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(portcullis_review_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of reviews take over a second.
      - alert: PortcullisCacheStale
        expr: max(portcullis_cache_age_seconds) > 120
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Portcullis has lost the API server, and is judging from old RBAC.
      - alert: PortcullisCertificateExpiring
        expr: min(portcullis_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The serving certificate expires within 14 days.
      - alert: PortcullisExemptionExpiring
        expr: min by (policy) (portcullis_exemption_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: An exemption from {{ $labels.policy }} has expired, or will within 14 days.
      - alert: PortcullisReloadFailed
        expr: max by (file) (portcullis_reload_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.file }} on disk was refused. The next restart will fail.
      - alert: PortcullisStandingFindings
        expr: |
          max by (policy) (portcullis_standing_findings{action="deny"}) > 0
          or max by (policy) (portcullis_standing_findings{policy="required-permissions"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Objects in the cluster violate {{ $labels.policy }}; portcullis audit lists them.
      - alert: PortcullisEmergencyLeftOn
        expr: max(portcullis_emergency) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The emergency setting has been on for an hour, so nothing is denied.
      - alert: PortcullisCannotJudge
        expr: sum by (cause) (rate(portcullis_unjudged_total{verdict="denied"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Portcullis keeps refusing writes that it cannot judge ({{ $labels.cause }}).
      - alert: PortcullisUnordered
        expr: sum(rate(portcullis_decided_alone_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replicas are not judging writes in one order.
      - alert: PortcullisViolationStored
        expr: sum by (policy) (increase(portcullis_stored_violations_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A grant that {{ $labels.policy }} forbids has been stored.
