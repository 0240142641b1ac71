# Build from the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t wordmeter .
#   docker build -f docker/Dockerfile --target cuda -t wordmeter-cuda .

FROM python:3.11-slim AS base
ENV PATH=/opt/wordmeter/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    NUMBA_CACHE_DIR=/var/cache/wordmeter \
    WORDMETER_HOME=/var/lib/wordmeter
RUN useradd --create-home --uid 10001 wordmeter \
    && install --directory --owner wordmeter --mode 700 "$NUMBA_CACHE_DIR" "$WORDMETER_HOME" \
    && python -m venv /opt/wordmeter
RUN --mount=source=.,target=/source \
    pip install --constraint /source/constraints.txt "/source[plots,postgres,redis,s3]"
ENTRYPOINT ["wordmeter"]

# A worker that can also train HCW. torch's Linux wheel brings its own CUDA libraries, and runs without a GPU too.
FROM base AS cuda
RUN --mount=source=.,target=/source \
    pip install --constraint /source/constraints.txt "/source[all]"
USER wordmeter
RUN wordmeter compile
CMD ["worker", "--queue", "gpu"]

# Serves every kind of model, and learns all but HCW. It leaves out torch, which is most of the other's size.
FROM base AS cpu
USER wordmeter
RUN wordmeter compile
EXPOSE 8000
CMD ["serve", "--host", "0.0.0.0"]
