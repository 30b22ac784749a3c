version: 1
cluster: prod
mode: enforce
hooks:
  - name: restart-scheduler
    when:
      causes: [scheduler-blind, scheduler-silent]
    remedy:
      risk: No pod in the cluster is scheduled until a scheduler leads again.
    ssm:
      document: everynode-restart-scheduler
      version: 1
      role: arn:aws:iam::111122223333:role/everynode-runbooks-prod
    parameters:
      Cluster: ${cluster}
