# yaml-language-server: $schema=../docs/rouse.schema.json
# rouse as the Ingress controller of preview environments. Each branch's pipeline applies
# previews/environment.yaml with a namespace and a host of its own.
listeners:
  - address: ":8080"
cluster:
  ingress_class: rouse
defaults:
  hold: {page: true}
  # Link previews in a chat wake nothing.
  quiet:
    - {user_agent: Slackbot}
    - {path: /robots.txt, body: "User-agent: *\nDisallow: /\n"}
