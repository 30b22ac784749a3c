"""moto's server, less two slow spots."""

import functools

import jsonpath_ng.ext
from moto.server import main
from moto.sqs.models import Queue

# moto builds a JSONPath parser for every event that it delivers, which holds PutEvents to five a second.
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)

# A long poll wakes for a new message, but would sleep through the end of a delay or a visibility timeout.
wait_for_messages = Queue.wait_for_messages
Queue.wait_for_messages = lambda queue, timeout: wait_for_messages(queue, min(timeout, 0.05))

main()
