AWSTemplateFormatVersion: '2010-09-09'
Description: The role under which the example runbooks send commands to the machines of one cluster.
Parameters:
  Cluster:
    Type: String
    Description: As in the machines' tag kubernetes.io/cluster/NAME, whose value is "owned".
    AllowedPattern: ^[a-z][-a-z0-9]{0,39}$
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName:
        Fn::Sub: everynode-runbooks-${Cluster}
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: ssm.amazonaws.com }
            Condition:
              StringEquals:
                aws:SourceAccount: { Ref: 'AWS::AccountId' }
      Policies:
        - PolicyName: commands
          # As text, because the cluster's name is part of a key. A kubelet chooses its own provider ID, so the
          # condition on the tag is what keeps a runbook off the machines of anything else.
          PolicyDocument:
            Fn::Sub: |
              {
                "Version": "2012-10-17",
                "Statement": [
                  {
                    "Effect": "Allow",
                    "Action": "ssm:SendCommand",
                    "Resource": "arn:${AWS::Partition}:ssm:${AWS::Region}::document/AWS-RunShellScript"
                  },
                  {
                    "Effect": "Allow",
                    "Action": "ssm:SendCommand",
                    "Resource": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*",
                    "Condition": { "StringEquals": { "ssm:resourceTag/kubernetes.io/cluster/${Cluster}": "owned" } }
                  },
                  {
                    "Effect": "Allow",
                    "Action": [
                      "ssm:DescribeInstanceInformation",
                      "ssm:GetCommandInvocation",
                      "ssm:ListCommandInvocations",
                      "ssm:ListCommands"
                    ],
                    "Resource": "*"
                  }
                ]
              }
