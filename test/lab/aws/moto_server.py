"""moto's server, less its slow spots."""

import functools
import logging

import jsonpath_ng.ext
from moto import backends
from moto.server import main
from moto.sqs.models import Queue

# moto builds a JSONPath parser for every event that it delivers, which holds PutEvents to five a second.
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)

# A long poll wakes for a new message, but would sleep through the end of a delay or a visibility timeout.
wait_for_messages = Queue.wait_for_messages
Queue.wait_for_messages = lambda queue, timeout: wait_for_messages(queue, min(timeout, 0.05))

# For every request moto lists its own two hundred folders, and writes a line to the log.
modules = tuple(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: modules
logging.getLogger("werkzeug").setLevel(logging.WARNING)

main()
