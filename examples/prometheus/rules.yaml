# Alert rules for the metrics of `everynode serve` and `everynode scan -o prometheus`.
# Each keeps the label `cluster`, where there is one, and counts a finding once however many replicas report it.
groups:
  - name: everynode
    rules:
      # A finding has already outlasted its grace period, so `for` only rides out one odd scan.
      # What follows `or` keeps an alert firing while everynode cannot see, when its end would be a guess.
      - alert: EverynodeCriticalFinding
        expr: |
          max by (cluster, namespace, daemonset, pool, rule, cause) (everynode_findings{severity="critical"}) > 0
          or (
            max by (cluster, namespace, daemonset, pool, rule, cause) (
              ALERTS{alertname="EverynodeCriticalFinding", alertstate="firing"}
            ) unless on (cluster) everynode_scan_success == 1
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.daemonset }} is failing nodes{{ with $labels.pool }} in pool {{ . }}{{ end }}: {{ $labels.rule }}/{{ $labels.cause }}'
          description: The map of everynode serve, or everynode scan, names the nodes and the next step.

      - alert: EverynodeFinding
        expr: |
          (
            max by (cluster, namespace, daemonset, pool, rule, cause) (everynode_findings{severity="warning"}) > 0
            unless on (cluster, namespace, daemonset, pool) ALERTS{alertname=~"EverynodePool.+", alertstate="firing"}
          )
          or (
            max by (cluster, namespace, daemonset, pool, rule, cause) (
              ALERTS{alertname="EverynodeFinding", alertstate="firing"}
            ) unless on (cluster) everynode_scan_success == 1
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ if $labels.daemonset }}{{ $labels.namespace }}/{{ $labels.daemonset }}{{ else }}A node{{ end }} has a fault{{ with $labels.pool }} in pool {{ . }}{{ end }}: {{ $labels.rule }}/{{ $labels.cause }}'
          description: The map of everynode serve, or everynode scan, names the nodes and the next step.

      # These two need the counters of `everynode serve`, and hold however briefly each node lives.
      # The floor of 300 node-seconds keeps the ordinary start of a small pool from making up most of its time.
      # One fault is one warning: a finding keeps these from starting, and one that fires stands for the pool's warnings.
      - alert: EverynodePoolExposed
        expr: |
          (max by (cluster, namespace, daemonset, pool) (increase(everynode_exposed_node_seconds_total[15m])) > 300)
          / max by (cluster, namespace, daemonset, pool) (increase(everynode_wanted_node_seconds_total[15m])) > 0.25
          unless on (cluster, namespace, daemonset, pool) max_over_time(everynode_findings{severity!="info"}[15m]) > 0
          or (
            max by (cluster, namespace, daemonset, pool) (ALERTS{alertname="EverynodePoolExposed", alertstate="firing"})
            and on (cluster, namespace, daemonset, pool) max_over_time(everynode_findings{severity!="info"}[15m]) > 0
          )
          or (
            max by (cluster, namespace, daemonset, pool) (ALERTS{alertname="EverynodePoolExposed", alertstate="firing"})
            unless on (cluster) everynode_scan_success == 1
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Workloads on {{ with $labels.pool }}pool {{ . }}{{ else }}nodes without a pool{{ end }} run without {{ $labels.namespace }}/{{ $labels.daemonset }}'
          description: For over a quarter of the last 15 minutes of node time. The map of everynode serve shows the nodes that lack it now.

      # For a daemon, such as the network plugin, without which no workload starts.
      - alert: EverynodePoolUnserved
        expr: |
          (
            (max by (cluster, namespace, daemonset, pool) (increase(everynode_unserved_node_seconds_total[15m])) > 300)
            / max by (cluster, namespace, daemonset, pool) (increase(everynode_wanted_node_seconds_total[15m])) > 0.5
            unless on (cluster, namespace, daemonset, pool) max_over_time(everynode_findings{severity!="info"}[15m]) > 0
            or (
              max by (cluster, namespace, daemonset, pool) (ALERTS{alertname="EverynodePoolUnserved", alertstate="firing"})
              and on (cluster, namespace, daemonset, pool) max_over_time(everynode_findings{severity!="info"}[15m]) > 0
            )
            or (
              max by (cluster, namespace, daemonset, pool) (ALERTS{alertname="EverynodePoolUnserved", alertstate="firing"})
              unless on (cluster) everynode_scan_success == 1
            )
          )
          unless on (cluster, namespace, daemonset, pool) ALERTS{alertname="EverynodePoolExposed"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.daemonset }} is not serving {{ with $labels.pool }}pool {{ . }}{{ else }}nodes without a pool{{ end }}'
          description: For over half of the last 15 minutes of node time. The map of everynode serve shows the nodes that lack it now.

      # Also for a file of metrics that is no longer rewritten.
      - alert: EverynodeBlind
        expr: time() - max by (cluster) (everynode_last_scan_timestamp_seconds) > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: everynode cannot read the cluster, so faults go unnoticed
          description: The log of everynode serve, or its /readyz, says why.

      # The second half is for one cluster of several, whose series `absent` cannot miss.
      - alert: EverynodeAbsent
        expr: |
          absent(everynode_last_scan_timestamp_seconds)
          or (
            count by (cluster) (count_over_time(everynode_last_scan_timestamp_seconds{cluster!=""}[1d]))
            unless on (cluster) everynode_last_scan_timestamp_seconds
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Prometheus gets no metrics from everynode, so faults go unnoticed
          description: Check that everynode serve runs, and that it is scraped.

      - alert: EverynodeCannotJudge
        expr: max by (cluster) (everynode_unjudged_subjects) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A rule of everynode fails on part of the cluster
          description: everynode scan shows the error.
