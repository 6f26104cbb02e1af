ARG PYTHON_IMAGE=python:3.14-slim

FROM ${PYTHON_IMAGE} AS build
COPY . /source
RUN python -m venv /opt/f1stream \
    && /opt/f1stream/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[all]"

FROM ${PYTHON_IMAGE}
COPY --from=build /opt/f1stream /opt/f1stream
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --create-home f1stream && install -d -o f1stream -g f1stream /data
USER 1000:1000
WORKDIR /data
ENV PATH=/opt/f1stream/bin:$PATH F1STREAM_HOME=/data PYTHONUNBUFFERED=1
ENTRYPOINT ["f1stream"]
CMD ["--help"]
