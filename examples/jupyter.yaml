# yaml-language-server: $schema=../docs/rouse.schema.json
# JupyterLab that dozes when nobody uses it and no kernel is working, even with a tab left open. Its
# kernels keep their variables.
# Keep jupyter_busy.py beside this file, run `jupyter lab password` once, and open
# http://localhost:8888.
listeners:
  - address: 127.0.0.1:8888
services:
  lab:
    process:
      command:
        - python3
        - -m
        - jupyterlab
        - --no-browser
        - --port=${PORT}
        - --ServerApp.jpserver_extensions=jupyter_busy=True
      env: {JUPYTER_BUSY_SECONDS: 900}
      stop_timeout: 30s
    doze: {after: 1m}
    scale: {retention: never}  # A sleep would end the kernels.
    busy: {path: /busy, cpu: 250m}  # The second is for a silent job in a terminal.
    hold: {page: true}
    # What a tab does by itself. A 200 in rouse's name would not be the JSON that it expects, and
    # a 503 would bring up a dialog.
    quiet:
      - {path: /api/contents, exact: true, status: 423}  # After a 404 it would ask without pause.
      - {path: /api/contents, status: 404}  # A save reads first, and goes on only after a 404.
      - {path: /api, status: 423}
      - {path: /lab/api, status: 423}
      - {path: /lab/api/workspaces, method: PUT, status: 423}  # Its layout.
      - {path: /api/kernels, websocket: idle}  # These two stay open, and a message resumes it.
      - {path: /terminals, websocket: idle}
      - {websocket: true}
