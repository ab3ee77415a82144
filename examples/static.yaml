# A plain reverse proxy: backends that are always up, chosen by host and path.
listeners:
  - address: 127.0.0.1:8080
log:
  access: stdout
services:
  api:
    routes:
      - {host: api.example.test}
      - {path: /api}
    static:
      endpoints: ["127.0.0.1:3001", "127.0.0.1:3002"]
  site:
    static:
      endpoints: ["127.0.0.1:3000"]
