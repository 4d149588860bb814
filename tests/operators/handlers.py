"""A kopf operator for the resource that RESOURCE names. It cannot clean up after an object with `spec.locked`."""

import os

import kopf

RESOURCE = os.environ["RESOURCE"]


@kopf.on.create(RESOURCE)
def provision(**_):
    return "done"


@kopf.on.delete(RESOURCE, backoff=2)
def release(spec, **_):
    if spec.get("locked"):
        raise RuntimeError("the storage service answered 423: retention lock is on")
