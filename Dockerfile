ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# Open3D, which the reference methods and the simulator use, links against these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libegl1 libgl1 libgomp1 libusb-1.0-0 libx11-6 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY requirements.txt .
# The base ships the standard library without bytecode, and a read-only container could never write it.
RUN python -m pip install --no-cache-dir --require-hashes -r requirements.txt \
    && python -m compileall -q -x 'site-packages|/tests?/' "$(python -c 'import os; print(os.path.dirname(os.__file__))')"

COPY entrypoint.py LICENSE ./
COPY io_schema io_schema
COPY solver solver
RUN python -m compileall -q . \
    && python -c 'import entrypoint; entrypoint.compile_shipped_kernels()' \
    && chmod -R a+rX /app

# /data stays empty, since Docker fills a new volume from it. There is no USER, since that one could not write to
# a /data that another owns; `docker run --user` works with any uid.
WORKDIR /data
ENTRYPOINT ["python", "/app/entrypoint.py"]
