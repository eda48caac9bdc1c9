# The image of `cluster up --backend docker`, and of the Compose file from `cluster configure`.
# Any Debian or Ubuntu base with Python 3.15 or later will do; jobs can import what it has installed.
ARG BASE_IMAGE=python:3.15-slim
FROM ${BASE_IMAGE}

# etcd is for three masters; iproute2 and nftables are for --uplink and `cluster isolate`.
RUN command -v etcd && command -v tc && command -v nft || { \
        apt-get update \
        && apt-get install --yes --no-install-recommends etcd-server iproute2 nftables \
        && rm -r /var/lib/apt/lists; }
RUN useradd --uid 10001 --user-group --home-dir /var/lib/rackwise rackwise \
    && install -d -o rackwise -g rackwise -m 700 /var/lib/rackwise /etc/rackwise \
    && find / -xdev -type f -perm /6000 -exec chmod a-s {} + \
    && python3 -m venv --system-site-packages /opt/rackwise
ENV PATH=/opt/rackwise/bin:$PATH RACKWISE_HOME=/etc/rackwise

# The libraries come first, so that a change to the code does not install them again.
COPY pyproject.toml /src/
RUN cd /src && mkdir dfs mapred cluster && touch README.md Dockerfile \
    && python -m pip install --quiet --no-cache-dir .
COPY dfs /src/dfs
COPY mapred /src/mapred
COPY cluster /src/cluster
RUN python -m pip install --quiet --no-cache-dir --no-deps --force-reinstall /src

USER rackwise
WORKDIR /var/lib/rackwise
CMD ["cluster", "host"]
