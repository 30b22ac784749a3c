"""MiniStack's server, with what our stack needs and it lacks.

- The lab's API server and issuer are the cluster's, where MiniStack would start k3s in Docker.
- AWS::EKS::AccessEntry goes through MiniStack's own EKS API, and AWS::Logs::QueryDefinition does nothing.
- An alarm on an expression gets a made-up metric, since MiniStack has no metric math.
- An alarm's history has an item for telling its topic, where MiniStack records only changes of state.
- Its IAM would refuse what AWS allows, so it learns dynamodb:LeadingKeys and events:source, compares a list of one
  value as that value, and authorizes SendMessageBatch as SendMessage. The roles' calls are recorded for iam-simulate too.
- Loopback counts as TLS, since the queues' policies refuse HTTP.
- The CDK's functions get the AWS SDK, of which MiniStack has only some stubs.
- Any address but loopback is refused to the emulator, and fails the run.
"""

import contextvars
import json
import os
import sys
from base64 import b64encode
from urllib.parse import parse_qsl


def refuse_outside(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        with open("outside.log", "a") as log:
            print(event, host, file=log)
        raise PermissionError(f"{host} is outside the lab")


sys.addaudithook(refuse_outside)

from ministack import app
from ministack.core import iam_actions, iam_evaluator
from ministack.services import cloudwatch, eks, sns
from ministack.services.cloudformation import provisioners

# A cluster is the lab's API server, which asks MiniStack's authenticator about each token.
create_cluster = eks._create_cluster


def create_lab_cluster(body, creator):
    response = create_cluster(body, creator)
    with open(os.environ["LAB_CERTIFICATE"], "rb") as certificate:
        eks._clusters[body["name"]].update(
            endpoint=os.environ["LAB_API_SERVER"],
            certificateAuthority={"data": b64encode(certificate.read()).decode()},
            identity={"oidc": {"issuer": os.environ["LAB_ISSUER"]}},
            _auth_token=os.environ["LAB_WEBHOOK_SECRET"],
        )
    return response


eks._create_cluster = create_lab_cluster
# An access policy becomes a group of its own name, which the lab binds.
eks._access_policy_group = lambda _cluster, _principal, policy: policy.split("/")[-1]


def succeed(response):
    status, _headers, body = response
    if status >= 400:
        raise ValueError(body)


def create_access_entry(_logical_id, properties, _stack):
    cluster, principal = properties["ClusterName"], properties["PrincipalArn"]
    groups = properties.get("KubernetesGroups", [])
    succeed(eks._create_access_entry(cluster, {"principalArn": principal, "kubernetesGroups": groups}))
    for policy in properties.get("AccessPolicies", []):
        association = {"policyArn": policy["PolicyArn"], "accessScope": {"type": policy["AccessScope"]["Type"]}}
        succeed(eks._associate_access_policy(cluster, principal, association))
    return f"{principal}|{cluster}", {}


def delete_access_entry(_physical_id, properties):
    succeed(eks._delete_access_entry(properties["ClusterName"], properties["PrincipalArn"]))


provisioners._RESOURCE_HANDLERS["AWS::EKS::AccessEntry"] = {"create": create_access_entry, "delete": delete_access_entry}
provisioners._RESOURCE_HANDLERS["AWS::Logs::QueryDefinition"] = {
    "create": lambda logical_id, *_: (logical_id, {}),
    "delete": lambda *_: None,
}

# An alarm on an expression is stored as an alarm on a metric that nobody writes.
alarm_record = provisioners._cw_metric_alarm_record
provisioners._cw_metric_alarm_record = lambda name, properties: alarm_record(
    name, {"Namespace": "lab", "MetricName": "expression", **properties, "Metrics": None}
)

# An alarm's history has what came of telling its topic.
dispatch_actions = cloudwatch._dispatch_alarm_actions


def dispatch_and_record(alarm, old_state, new_state, reason):
    dispatch_actions(alarm, old_state, new_state, reason)
    for topic in alarm.get("AlarmActions", []) if new_state == "ALARM" else []:
        outcome = "Succeeded" if topic in sns._topics else "Failed"
        cloudwatch._record_history(alarm["AlarmName"], old_state, new_state, reason)
        cloudwatch._history_entries()[-1].update(
            HistoryItemType="Action", HistorySummary=f"{outcome}: {topic}", HistoryData=json.dumps({"actionState": outcome})
        )


cloudwatch._dispatch_alarm_actions = dispatch_and_record

# The queues refuse a call without TLS.
pin_origin = app.pin_request_origin
app.pin_request_origin = lambda address, _is_secure: pin_origin(address, True)

# A token's audience is a list of one, which STS compares as a string.
holds = iam_evaluator._evaluate_single_condition
iam_evaluator._evaluate_single_condition = lambda operator, actual, expected: holds(
    operator, actual[0] if isinstance(actual, list) and len(actual) == 1 else actual, expected
)


def input_of(service, path, headers, body):
    if "x-amz-target" in headers:
        return json.loads(body)
    return {"name": path.split("/")[-1]} if service == "eks" else dict(parse_qsl(body.decode()))


def condition_keys_of(action, given):
    if action == "events:PutEvents":
        return {"events:source": list({entry["Source"] for entry in given["Entries"]})}
    if action.startswith("dynamodb:"):
        item = given.get("Key") or given.get("Item") or {"pk": given["ExpressionAttributeValues"][":pk"]}
        return {"dynamodb:LeadingKeys": [item["pk"]["S"]]}
    return {}


calls = open("aws-calls.jsonl", "ab", buffering=0)
condition_keys = contextvars.ContextVar("condition_keys", default={})
action_of, enforce = iam_actions.extract_iam_action, iam_evaluator.enforce


def note_action(service, method, path, headers, body, query):
    """Records a call by one of the stack's roles, as moto_server.py does, and keeps its condition keys for IAM."""
    action = action_of(service, method, path, headers, body, query)
    caller = iam_evaluator.request_caller_arn(headers, query)
    condition_keys.set({})
    if action and "/everynode-" in caller:
        given = input_of(service, path, headers, body) if service != "lambda" else {}
        condition_keys.set(condition_keys_of(action, given))
        prefix, operation = action.split(":")
        line = {"caller": caller.split("/")[1], "service": prefix, "operation": operation, "input": given}
        calls.write(f"{json.dumps(line)}\n".encode())
    return "sqs:SendMessage" if action == "sqs:SendMessageBatch" else action


def enforce_with_keys(*args, service_context=None, **others):
    return enforce(*args, service_context={**(service_context or {}), **condition_keys.get()}, **others)


iam_actions.extract_iam_action, iam_evaluator.enforce = note_action, enforce_with_keys

app.main()
