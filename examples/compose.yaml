# yaml-language-server: $schema=../docs/rouse.schema.json
# A Docker Compose project that sleeps. Save this as rouse.yaml, beside a compose.yaml whose service
# "web" has `ports: ["127.0.0.1:3000:80"]`.
services:
  site:
    commands:
      start: [docker, compose, up, --detach]
      stop: [docker, compose, stop]
      # `ps` exits with 0 even if it lists nothing.
      status: docker compose ps --status running --quiet web | grep -q .
      endpoint: 127.0.0.1:3000
    scale: {retention: 30m}
    hold: {page: true}
