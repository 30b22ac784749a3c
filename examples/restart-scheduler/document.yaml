schemaVersion: '0.3'
description: Restarts kube-scheduler, a static pod as kubeadm runs it, on one control-plane machine after another.
assumeRole: '{{ AutomationAssumeRole }}'
parameters:
  AutomationAssumeRole:
    type: String
  Cluster:
    type: String
    description: The machines are those whose tag everynode/control-plane has this value.
    allowedPattern: ^[a-z][-a-z0-9]{0,39}$
mainSteps:
  # Not aws:runCommand, whose documented inputs have no way to take one machine at a time.
  - name: restart
    action: aws:executeAwsApi
    inputs:
      Service: ssm
      Api: SendCommand
      DocumentName: AWS-RunShellScript
      Targets:
        - Key: tag:everynode/control-plane
          Values: ['{{ Cluster }}']
      # Any of them may be the leader. If one does not come back, the rest are left running.
      MaxConcurrency: '1'
      MaxErrors: '0'
      # The command expires after the sum of the two limits, which is as long as everynode waits by default.
      TimeoutSeconds: 60
      Parameters:
        executionTimeout: ['120']
        commands:
          - |
            set -eu
            running() { crictl ps --quiet --state running --name '^kube-scheduler$'; }
            # Its certificate is one that it made for itself.
            is_healthy() { curl --fail --silent --insecure --max-time 1 https://127.0.0.1:10259/healthz; }

            # A scheduler that is stopped stays stopped unless the kubelet is there to start another.
            systemctl is-active --quiet kubelet || { echo 'the kubelet is not running' >&2; exit 1; }
            old=$(running)
            [ -n "$old" ] || { echo 'no kube-scheduler is running here' >&2; exit 1; }
            # Deleting its mirror pod through the API would leave the process as it is.
            crictl stop --timeout 10 "$old"
            for _ in $(seq 30); do
              new=$(running)
              if [ -n "$new" ] && [ "$new" != "$old" ] && is_healthy; then exit 0; fi
              sleep 2
            done
            echo 'kube-scheduler has not come back' >&2
            exit 1
    outputs:
      - Name: CommandId
        Selector: $.Command.CommandId
        Type: String
  - name: wait
    action: aws:waitForAwsResourceProperty
    timeoutSeconds: 240
    inputs:
      Service: ssm
      Api: ListCommands
      CommandId: '{{ restart.CommandId }}'
      PropertySelector: $.Commands[0].Status
      DesiredValues: [Success, Failed, TimedOut, Cancelled]
  # By the details, which tell a success from a tag that matched no machine.
  - name: check
    action: aws:assertAwsResourceProperty
    inputs:
      Service: ssm
      Api: ListCommands
      CommandId: '{{ restart.CommandId }}'
      PropertySelector: $.Commands[0].StatusDetails
      DesiredValues: [Success]
