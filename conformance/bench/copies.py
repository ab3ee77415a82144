"""Fills the test cluster with copies of a model object, by writing them straight into its etcd.

Through the API server, and with the controllers' own writes, tens of thousands take many minutes.
"""

import base64
import contextlib
import http.client
import json
import ssl
import time
import uuid
from collections.abc import Callable
from http import HTTPStatus

from .api import Api
from .processes import wait_for
from .report import BenchError

MODEL = "the-model"  # Wherever the model has this, a copy has its own name.
BATCH = 100  # etcd takes 128 writes in a transaction.
FIRST_CREATED_S = 1_700_000_000


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def store_copies(
    api: Api, path: str, folder: str, numbers: range, describe: Callable[[int], dict[str, object]]
) -> None:
    """`path` lists the model, in the namespace default. etcd has that kind under `folder`.

    `describe` gives what a copy's metadata has in place of the model's: at least a name.
    """
    listed = json.loads(api.call("GET", path))
    (item,) = (each for each in listed["items"] if each["metadata"]["name"].startswith(MODEL))
    del item["metadata"]["resourceVersion"]
    kind = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")}
    model = json.dumps(kind | item)

    def copy_of(number: int) -> tuple[str, str, str]:
        own = describe(number)
        copy = json.loads(model.replace(MODEL, str(own.pop("name"))))
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(FIRST_CREATED_S + number))
        metadata = copy["metadata"]
        metadata |= own | {"uid": str(uuid.uuid4()), "creationTimestamp": created}
        return metadata["namespace"], metadata["name"], json.dumps(copy)

    tls = ssl.create_default_context(cafile=api.authority)
    pki = api.authority.parent
    tls.load_cert_chain(pki / "apiserver.crt", pki / "apiserver.key")
    etcd = http.client.HTTPSConnection("127.0.0.1", 2379, timeout=60, context=tls)
    with contextlib.closing(etcd):
        for start in range(0, len(numbers), BATCH):
            puts = [
                {"key": encoded(f"/registry/{folder}/{namespace}/{name}"), "value": encoded(text)}
                for namespace, name, text in map(copy_of, numbers[start : start + BATCH])
            ]
            writes = {"success": [{"requestPut": put} for put in puts]}
            etcd.request("POST", "/v3/kv/txn", json.dumps(writes))
            response = etcd.getresponse()
            answer = response.read().decode()
            if response.status != HTTPStatus.OK:
                raise BenchError(f"etcd gave {response.status}: {answer[:500]}")

    if numbers:
        namespace, name, _ = copy_of(numbers[-1])
        last = path.partition("?")[0].replace("/default/", f"/{namespace}/")
        last += f"?resourceVersion=0&fieldSelector=metadata.name%3D{name}"
        wait_for("the API server's cache", lambda: name in api.call("GET", last), 0.05)
