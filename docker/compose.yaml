name: strands-patterns

x-app: &app
  build: { context: .., dockerfile: docker/Dockerfile }
  init: true
  cap_drop: [ALL]
  environment:
    # The default is safe only because no port is published. Set your own before you publish one.
    STRANDS_PATTERNS_TOKENS: ${STRANDS_PATTERNS_TOKEN:-demo-token}
    STRANDS_PATTERNS_TOKEN: ${STRANDS_PATTERNS_TOKEN:-demo-token}
    TEMPORAL_ADDRESS: temporal:7233

x-check: &check { interval: 2s, timeout: 5s, retries: 30 }
x-healthy: &healthy { condition: service_healthy }

services:
  pages:
    <<: *app
    command: python -m http.server 8000 --bind 0.0.0.0 --directory /srv/pages
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/')"]

  extractor:
    <<: *app
    command: >
      strands-patterns serve extractor --host 0.0.0.0 --port 9000 --state /srv/state
      --public-url http://extractor:9000 --allow-host=pages
    volumes: [tasks:/srv/state]
    stop_grace_period: 130s # A task's deadline, and a little more.
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9000/health')"]

  risk:
    <<: *app
    command: >
      strands-patterns serve risk --host 0.0.0.0 --port 9001 --state /srv/state
      --public-url http://risk:9001
    volumes: [tasks:/srv/state]
    stop_grace_period: 130s
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9001/health')"]

  orchestrator:
    <<: *app
    command: >
      strands-patterns run a2a --remote http://extractor:9000
      http://pages:8000/harbour.html http://pages:8000/library.html http://pages:8000/about.html
    depends_on: { pages: *healthy, extractor: *healthy }

  refund:
    <<: *app
    command: strands-patterns run a2a eligible --scenario refunds --remote http://risk:9001
    depends_on: { risk: *healthy }

  temporal:
    profiles: [temporal]
    image: temporalio/temporal:1.7.0
    entrypoint: [temporal]
    command: >
      server start-dev --headless --ip 0.0.0.0 --port 7233
      --dynamic-config-value frontend.enableServerVersionCheck=false
    environment: { TEMPORAL_VERSION_CHECK_DISABLED: "1" }
    healthcheck:
      <<: *check
      test: [CMD, temporal, workflow, count, --address, "127.0.0.1:7233"]

  worker:
    <<: *app
    profiles: [temporal]
    command: strands-patterns worker
    deploy: { replicas: 2 }
    depends_on: { temporal: *healthy }

  workflow:
    <<: *app
    profiles: [temporal]
    command: >
      strands-patterns run workflow --engine temporal
      http://pages:8000/harbour.html http://pages:8000/library.html http://pages:8000/about.html
    depends_on: { pages: *healthy, worker: { condition: service_started } }

networks:
  default: { internal: true } # Offline. Remove this to use a real model or real pages.

volumes:
  tasks:
