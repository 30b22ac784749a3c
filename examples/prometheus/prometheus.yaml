# A Prometheus that watches `everynode serve` on the same machine.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files:
  - rules.yaml
scrape_configs:
  - job_name: everynode
    honor_labels: true
    static_configs:
      - targets: ['127.0.0.1:9811']
