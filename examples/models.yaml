# yaml-language-server: $schema=../docs/rouse.schema.json
# Two llama.cpp models that take turns, both at http://localhost:8080/v1.
pools:
  card: {capacity: {nvidia.com/gpu: 1}}
defaults:
  # auth: {keys: {file: keys.txt}}  # Make a key first: openssl rand -hex 32 > keys.txt
  pool: card
  resources: {nvidia.com/gpu: 1}
  ready: {path: /health}
  timeouts: {first_byte: 20m}  # A completion that is not streamed sends nothing until it is done.
  scale: {retention: 1h}
services:
  chat:
    routes: [{path: /v1, model: [llama-3, gpt-4o]}]
    process: {command: [llama-server, -m, chat.gguf, --alias, llama-3, --port, "${PORT}"]}
  code:
    routes: [{path: /v1, model: qwen-coder}]
    process: {command: [llama-server, -m, code.gguf, --alias, qwen-coder, --port, "${PORT}"]}
