# What the systemd unit serves. The manual and more examples are in /usr/share/doc/rouse.
# A running rouse reloads this file by itself; `rouse check --config FILE` validates it.
listeners:
  - address: 127.0.0.1:8080
# services:
#   files:
#     process: {command: [python3, -m, http.server, $PORT, --directory, /srv]}
#     scale: {retention: 10m}
