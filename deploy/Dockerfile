# From the top of the repository: docker build --file deploy/Dockerfile --tag driftline .

FROM python:3.13-slim AS build

RUN python -m venv /opt/driftline
WORKDIR /src

# The pins come first, so that a change to the code does not install them again.
COPY requirements.txt ./
RUN /opt/driftline/bin/pip install --no-cache-dir --requirement requirements.txt

COPY . ./
RUN /opt/driftline/bin/pip install --no-cache-dir --no-deps .


FROM python:3.13-slim

# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --user-group --create-home driftline \
    && install --directory --owner 10001 --group 10001 --mode 700 /data

COPY --from=build /opt/driftline /opt/driftline

ENV PATH="/opt/driftline/bin:$PATH" DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/driftline
VOLUME /data
EXPOSE 8000

CMD ["driftline", "serve", "--host", "0.0.0.0"]
