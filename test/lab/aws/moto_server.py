"""moto's server, less its slow spots and a race, and with a record of the calls that it answers."""

import functools
import json
import logging
import re
import threading

import flask
import jsonpath_ng.ext
from moto import backends
from moto.core import responses
from moto.dynamodb.responses import DynamoHandler
from moto.server import main
from moto.sqs.models import Queue

# moto builds a JSONPath parser for every event that it delivers, which holds PutEvents to five a second.
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)

# A long poll wakes for a new message, but would sleep through the end of a delay or a visibility timeout.
wait_for_messages = Queue.wait_for_messages
Queue.wait_for_messages = lambda queue, timeout: wait_for_messages(queue, min(timeout, 0.05))

# moto would invoke a queue's function through Docker. It keeps the mappings, and the lab's own pollers do the work.
Queue.lambda_event_source_mappings = property(lambda _queue: {}, lambda _queue, _mappings: None)

# For every request moto lists its own two hundred folders and its handler's methods, and writes a line to the log.
modules = tuple(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: modules
responses.method_names_from_class = functools.cache(responses.method_names_from_class)
logging.getLogger("werkzeug").setLevel(logging.WARNING)

# moto checks a condition and then writes, with no lock between its threads, so two conditional writes could both win.
dynamodb_turn = threading.Lock()
answer_dynamodb = DynamoHandler.call_action


def answer_in_turn(handler):
    with dynamodb_turn:
        return answer_dynamodb(handler)


DynamoHandler.call_action = answer_in_turn

calls = open("aws-calls.jsonl", "ab", buffering=0)


def record(_app, **_):
    request = flask.request
    signed = re.search(r"Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/", request.headers.get("Authorization", ""))
    # The lab's own calls have the key "lab", and most of them are polls.
    if not signed or signed[1] == "lab":
        return
    target = request.headers.get("X-Amz-Target")
    given = json.loads(request.data) if target else request.form.to_dict()
    operation = target.split(".")[-1] if target else given.get("Action", request.path)
    line = {"caller": signed[1], "service": signed[2], "operation": operation, "input": given}
    calls.write(f"{json.dumps(line)}\n".encode())


flask.request_finished.connect(record)

main()
