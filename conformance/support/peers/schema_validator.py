"""Holds the JSON Schema, in a real validator, against `rouse check` and the examples."""
# mypy: disable-error-code="import"

import argparse
import json
import pathlib
import subprocess
import tempfile
from typing import Any

import jsonschema
import yaml

ROOT = pathlib.Path(__file__).parents[3]


def service(settings: str) -> str:
    return f"services: {{web: {{process: {{command: x}}, {settings}}}}}"


GOOD = [
    'workers: "4"\nlog: {level: INFO, access: off, format: null}\nlimits: {connections: Auto}',
    "workers: 4.0\nadmin:\nlimits: {header_bytes: 4096, held_bytes: 1.5 GB}",
    'listeners: [{address: ":80", proxy_protocol: "no", tls: false}, {address: ":443", tls: {}}]',
    "x-slow: &slow {timeout: 30m}\n" + service("hold: *slow, ready: {<<: *slow, path: /up}"),
    "defaults: {process: {command: [x, 1, true]}}\nservices: {web: }",
    "defaults: {process: {env: {A: 1}}}\nservices: {web: {process: {command: x, env: {A: }}}}",
    service("scale: {retention: 0, last_retention: 1h 30m, wake_to: last, max: '3', target: '.5'}"),
    service("timeouts: {first_byte: Never, connect: 1.5S}, busy: {cpu: 0.5, memory: 2Gi}"),
    service("busy: false, scale: {wake_to: auto}"),
    service("quiet: [{method: [get, post], status: '204'}, {websocket: idle}], tls: 'off'"),
    service("awake: [{days: [sat, sun], from: 08:00, to: 18:00}], hold: {page: yes}"),
    "pools: {p: {capacity: {memory: 24Gi}}}\n" + service("pool: p, resources: {memory: 1e9}"),
    service("allow: '10.0.0.0/8, ::1', deny: [], rate: {requests: 5}, max_body: 1MiB, auth: false"),
    service("routes: [{regex: '/(a)', methods: get, query: {a: 1}, rewrite: {path: /$1}}]"),
    service("affinity: Cookie, routes: [{affinity: 'off', cors: {origins: '*', max_age: 0}}]"),
    service("redirect: {to: /a, status: 308}, response_headers: {set: {A: 1}, remove: Server}"),
    service("doze: {after: 0, pause: {post: /a}, resume: [{command: x}, {post: /b}]}"),
    service("doze: true, routes: [{model: [a, 3.5]}, {model: 'b, c'}], rewrite: {model: d}"),
]
BAD = [
    "service: {}",
    "workers: 0",
    "workers: many",
    "log: {level: verbose}",
    "listeners: []",
    "listeners: [{adress: ':80'}]",
    "listeners: [{proxy_protocol: false}]",
    "listeners: [{address: 8080}]",
    "listeners: [{address: ':443', tls: }]",
    "defaults: {retention: 5m}",
    "pools: {p: {capacty: {memory: 1}}}",
    "services: {web: {commands: {start: [], stop: x, endpoint: 'a:1'}}}",
    "services: {web: {commands: {start: x, stop: x, endpoint: 'http://a:1'}}}",
    service("scale: {retension: 5m}"),
    service("scale: {retention: 30}"),
    service("scale: {retention: 5 minutes}"),
    service("hold: {timeout: 0}"),
    service("strip_prefix: maybe"),
    service("routes: {path: /}"),
    service("quiet: [{paht: /}]"),
    service("allow: "),
    service("auth: true"),
    service("auth: {keys: {secret: a}}"),
    service("routes: [{cors: {origin: '*'}}]"),
    service("redirect: {to: /a, status: 200}"),
    service("affinity: ip"),
    service("doze: "),
    service("doze: {pause: /a, resume: /b}"),
    service("doze: {pause: {get: /a}, resume: [{post: /b}]}"),
    service("x-note: only at the top"),
]


def annotated_services() -> list[str]:
    """The annotations of each example manifest, as the settings that they stand for."""
    files = []
    for manifest in ROOT.glob("examples/*/*.yaml"):
        for item in yaml.safe_load_all(manifest.read_text()):
            settings: dict[str, Any] = {"kubernetes": {}}
            for name, value in item["metadata"].get("annotations", {}).items():
                *sections, key = name.removeprefix("rouse/").split(".")
                place = settings
                for section in sections:
                    place = place.setdefault(section, {})
                place[key] = yaml.safe_load(value)
            needs: dict[str, Any] = {need: {"kubernetes": {}} for need in settings.get("needs", [])}
            files.append(json.dumps({"services": {"annotated": settings, **needs}}))
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rouse")
    rouse = parser.parse_args().rouse
    schema = json.loads((ROOT / "docs/rouse.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)

    def faults(text: str) -> list[str]:
        return [error.message for error in validator.iter_errors(yaml.safe_load(text))]

    def check(file: pathlib.Path) -> subprocess.CompletedProcess[str]:
        command = [rouse, "check", "--config", str(file)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    examples = sorted(ROOT.glob("examples/*.yaml"))
    assert examples
    for example in examples:
        assert not faults(example.read_text()), (example, faults(example.read_text()))
        # What `check` prints has every setting.
        effective = check(example).stdout
        assert not faults(effective), (example, faults(effective))

    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "rouse.yaml")
        for text in GOOD + annotated_services() + BAD:
            file.write_text(text)
            parsed = check(file)
            assert (parsed.returncode == 0) == (text not in BAD), (text, parsed.stderr)
            assert (not faults(text)) == (text not in BAD), (text, faults(text))

    # Not every editor resolves a merge before it validates.
    assert validator.is_valid({"listeners": [{"<<": {}}], "services": {"<<": [{}]}})


if __name__ == "__main__":
    main()
