ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# Which build of PyTorch to install: cpu, or empty for the standard one, which carries CUDA.
ARG TORCH_BACKEND=cpu
ENV UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never VIRTUAL_ENV=/opt/cutaway
WORKDIR /source
# binutils only strips libraries in this stage, so its version does not matter.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends binutils && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0 \
    && /opt/uv/bin/uv venv --python python3 /opt/cutaway
COPY pyproject.toml docker/constraints.txt docker/trim.sh ./
RUN /opt/uv/bin/uv pip install ${TORCH_BACKEND:+"--torch-backend=$TORCH_BACKEND"} \
        -r pyproject.toml -c constraints.txt \
    && sh trim.sh /opt/cutaway/lib/*/site-packages
COPY README.md LICENSE NOTICE ./
COPY app app
COPY model model
COPY weights weights
# Running each model leaves its compiled graph, and bytecode for just the modules that are used.
RUN /opt/uv/bin/uv pip install --no-deps . \
    && for precision in auto fp32; do \
        /opt/cutaway/bin/cutaway warm --device cpu --precision "$precision" --cache-dir /opt/cutaway/graphs || exit; \
    done \
    && /opt/cutaway/bin/python -c "import cutaway.server.run"

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home cutaway
COPY --from=build /opt/cutaway /opt/cutaway
ENV PATH=/opt/cutaway/bin:$PATH CUTAWAY_HOST=0.0.0.0 CUTAWAY_PORT=8000 CUTAWAY_CACHE_DIR=/opt/cutaway/graphs
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['CUTAWAY_PORT']); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["cutaway"]
CMD ["serve"]
