# yaml-language-server: $schema=../docs/rouse.schema.json
# Two vLLM models at http://localhost:8080/v1, which take turns on one GPU by dozing.
pools:
  card: {capacity: {nvidia.com/gpu: 1, memory: 56Gi}, devices: [0]}
defaults:
  pool: card
  resources: {nvidia.com/gpu: 1, memory: 24Gi}
  doze:
    after: 10m
    pause: {post: "/sleep?level=1"}
    resume: {post: /wake_up}
    resources: {memory: 24Gi}  # It gives up the GPU, and keeps its weights in RAM.
  ready: {path: /health, timeout: 15m}
  hold: {timeout: 30m}
  timeouts: {first_byte: 20m}
  scale: {retention: 1d, preempt_after: 10s}
  process: {env: {VLLM_SERVER_DEV_MODE: 1}, stop_timeout: 1m}
services:
  chat:
    routes: [{path: /v1, model: chat}]
    process:
      command: [vllm, serve, ./models/chat, --served-model-name, chat, --enable-sleep-mode,
                --gpu-memory-utilization, "0.8", --host, 127.0.0.1, --port, "${PORT}"]
  code:
    routes: [{path: /v1, model: code}]
    process:
      command: [vllm, serve, ./models/code, --served-model-name, code, --enable-sleep-mode,
                --gpu-memory-utilization, "0.8", --host, 127.0.0.1, --port, "${PORT}"]
