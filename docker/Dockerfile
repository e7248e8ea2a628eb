FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/app \
    && /opt/app/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[temporal]"

FROM python:3.11-slim
COPY --from=build /opt/app /opt/app
COPY agents/strands_scenarios/events/pages/*.html /srv/pages/
RUN useradd --uid 10001 --create-home app && install -d -o app /srv/state
ENV PATH=/opt/app/bin:$PATH AWS_EC2_METADATA_DISABLED=true PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/app
CMD ["strands-patterns", "compare"]
