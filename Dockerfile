# BASE may be any Debian or Ubuntu image with Python 3.12 to 3.14 and pip, such as the organizers' eternal-gloc-runtime.
ARG BASE=python:3.14-slim
FROM ${BASE}
USER root

# Open3D, which the reference methods and the simulator use, links against these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libegl1 libgl1 libgomp1 libusb-1.0-0 libx11-6 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY requirements.txt .
# An environment of our own keeps the pinned packages apart from those that the base holds. The base's pip fills it,
# since a system's Python may lack ensurepip. A base may also ship the standard library without bytecode, which a
# read-only container could never write.
ARG PYTHON=/opt/solver/bin/python
ENV PYTHONPATH=
RUN python3 -m venv --without-pip /opt/solver \
    && python3 -m pip --python $PYTHON install --no-cache-dir --require-hashes -r requirements.txt \
    && $PYTHON -m compileall -q -x 'site-packages|/tests?/' "$($PYTHON -c 'import os; print(os.path.dirname(os.__file__))')"

COPY entrypoint.py LICENSE ./
COPY io_schema io_schema
COPY solver solver
RUN $PYTHON -m compileall -q . \
    && $PYTHON -c 'import entrypoint; entrypoint.compile_shipped_kernels()' \
    && chmod -R a+rX /app

# /data stays empty, since Docker fills a new volume from it. The user stays root, since another could not write to
# a /data that it does not own; `docker run --user` works with any uid.
WORKDIR /data
ENTRYPOINT ["/opt/solver/bin/python", "/app/entrypoint.py"]
