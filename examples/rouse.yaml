# What `./dev run` starts: a local process that runs only while it is wanted.
listeners:
  - address: 127.0.0.1:8080
services:
  demo:
    process:
      # Paths start at this file's folder. rouse picks a free port and passes it as PORT.
      command: [../build/release/demo_backend]
    scale:
      retention: 5s   # Short, to show the sleep. The default is 5m.
