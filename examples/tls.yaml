# HTTPS with certificates from rouse's local CA, and plain HTTP beside it.
#   curl --cacert ~/.local/state/rouse/ca/ca.pem https://localhost:8443/
listeners:
  - address: 127.0.0.1:8080
  - address: 127.0.0.1:8443
    tls: {}  # Or your own: {certificates: [{cert: fullchain.pem, key: privkey.pem}]}
services:
  files:
    process:
      command: [python3, -m, http.server, --bind, 127.0.0.1, "${PORT}"]
    scale:
      retention: 30s
