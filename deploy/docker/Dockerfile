# From the checkout's root: docker build -f deploy/docker/Dockerfile .
FROM python:3.15-slim

# Add whatever your jobs call, here or in an image built on this one.
ARG EXTRAS=oracle,mysql,mssql
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[$EXTRAS]"

RUN useradd --system --uid 800 --home-dir /var/lib/schedulerweb schedulerweb \
    && install -d -m 700 -o schedulerweb /var/lib/schedulerweb
USER schedulerweb
ENV SCHEDULERWEB_HOME=/var/lib/schedulerweb PYTHONUNBUFFERED=1
WORKDIR /var/lib/schedulerweb
VOLUME /var/lib/schedulerweb
EXPOSE 8000
ENTRYPOINT ["schedulerweb"]
CMD ["up", "--host", "0.0.0.0"]
