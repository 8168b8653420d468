# For `promtool test rules`. Each alert is quiet for half an hour, and then fires.
rule_files: [../../manifests/chart/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'portcullis_ready{job="portcullis"}'
        values: 1+0x30 0+0x40
    alert_rule_test:
      - {alertname: PortcullisDown, eval_time: 30m}
      - alertname: PortcullisDown
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Portcullis replica is ready, so writes that grant access are refused or go unjudged."}
  - interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_rejection_count{name="rbac.portcullis.internal", error_type="calling_webhook_error"}'
        values: 0+0x30 1+1x40
    alert_rule_test:
      - {alertname: PortcullisCallsFailing, eval_time: 30m}
      - alertname: PortcullisCallsFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The API server's calls to Portcullis are failing."}
  - interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_fail_open_count{name="preflight.portcullis.internal"}'
        values: 0+0x30 1+1x40
    alert_rule_test:
      - {alertname: PortcullisCallsFailing, eval_time: 30m}
      - alertname: PortcullisCallsFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The API server's calls to Portcullis are failing."}
  - interval: 1m
    input_series:
      - series: 'portcullis_errors_total{reason="unconfirmed"}'
        values: 0+0x30 1+1x40
    alert_rule_test:
      - {alertname: PortcullisErrors, eval_time: 30m}
      - alertname: PortcullisErrors
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, reason: unconfirmed}
            exp_annotations: {summary: "Portcullis keeps counting errors of the kind unconfirmed."}
  - interval: 1m
    input_series:
      - series: 'portcullis_review_duration_seconds_bucket{le="1"}'
        values: 0+9x30 270+0x40
      - series: 'portcullis_review_duration_seconds_bucket{le="10"}'
        values: 0+9x70
      - series: 'portcullis_review_duration_seconds_bucket{le="+Inf"}'
        values: 0+9x70
    alert_rule_test:
      - {alertname: PortcullisSlow, eval_time: 30m}
      - alertname: PortcullisSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "More than a tenth of reviews take over a second."}
  - interval: 1m
    input_series:
      - series: 'portcullis_cache_age_seconds'
        values: 0+0x30 0+60x40
    alert_rule_test:
      - {alertname: PortcullisCacheStale, eval_time: 30m}
      - alertname: PortcullisCacheStale
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Portcullis has lost the API server, and is judging from old RBAC."}
  - interval: 1m
    input_series:
      - series: 'portcullis_certificate_expiry_timestamp_seconds'
        values: 1211500+0x70
    alert_rule_test:
      - {alertname: PortcullisCertificateExpiring, eval_time: 30m}
      - alertname: PortcullisCertificateExpiring
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The serving certificate expires within 14 days."}
  - interval: 1m
    input_series:
      - series: 'portcullis_exemption_expiry_timestamp_seconds{policy="dead-rules"}'
        values: 1211500+0x70
      - series: 'portcullis_exemption_expiry_timestamp_seconds{policy="rbac-exposure"}'
        values: 0+0x70
    alert_rule_test:
      - {alertname: PortcullisExemptionExpiring, eval_time: 30m}
      - alertname: PortcullisExemptionExpiring
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, policy: dead-rules}
            exp_annotations: {summary: "An exemption from dead-rules has expired, or will within 14 days."}
  - interval: 1m
    input_series:
      - series: 'portcullis_reload_failed{file="certificate"}'
        values: 0+0x30 1+0x40
    alert_rule_test:
      - {alertname: PortcullisReloadFailed, eval_time: 30m}
      - alertname: PortcullisReloadFailed
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, file: certificate}
            exp_annotations: {summary: "The certificate on disk was refused. The next restart will fail."}
  - interval: 1m
    input_series:
      - series: 'portcullis_standing_findings{policy="required-permissions", action="warn"}'
        values: 0+0x30 1+0x40
      - series: 'portcullis_standing_findings{policy="dead-rules", action="warn"}'
        values: 5+0x70
    alert_rule_test:
      - {alertname: PortcullisStandingFindings, eval_time: 30m}
      - alertname: PortcullisStandingFindings
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, policy: required-permissions}
            exp_annotations: {summary: "Objects in the cluster violate required-permissions; portcullis audit lists them."}
  - interval: 1m
    input_series:
      - series: 'portcullis_emergency'
        values: 0+0x30 1+0x70
    alert_rule_test:
      - {alertname: PortcullisEmergencyLeftOn, eval_time: 30m}
      - alertname: PortcullisEmergencyLeftOn
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The emergency setting has been on for an hour, so nothing is denied."}
  - interval: 1m
    input_series:
      - series: 'portcullis_unjudged_total{cause="unconfirmed", verdict="denied"}'
        values: 0+0x30 1+1x40
    alert_rule_test:
      - {alertname: PortcullisCannotJudge, eval_time: 30m}
      - alertname: PortcullisCannotJudge
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, cause: unconfirmed}
            exp_annotations: {summary: "Portcullis keeps refusing writes that it cannot judge (unconfirmed)."}
  - interval: 1m
    input_series:
      - series: 'portcullis_decided_alone_total'
        values: 0+0x30 1+1x40
    alert_rule_test:
      - {alertname: PortcullisUnordered, eval_time: 30m}
      - alertname: PortcullisUnordered
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The replicas are not judging writes in one order."}
  - interval: 1m
    input_series:
      - series: 'portcullis_stored_violations_total{policy="rbac-exposure"}'
        values: 0+0x40 1+0x30
    alert_rule_test:
      - {alertname: PortcullisViolationStored, eval_time: 30m}
      - alertname: PortcullisViolationStored
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical, policy: rbac-exposure}
            exp_annotations: {summary: "A grant that rbac-exposure forbids has been stored."}
