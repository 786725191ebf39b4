# After `make package`: docker build --file packaging/Dockerfile --tag tarn dist
FROM debian:12-slim AS unpack
ADD tarn-*-linux-x86_64.tar.gz /unpacked/
RUN mv /unpacked/tarn-* /opt/tarn

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -r /var/lib/apt/lists \
    && useradd --system --create-home --home-dir /var/lib/tarn tarn
COPY --from=unpack /opt/tarn /opt/tarn
ENV PATH=/opt/tarn/bin:$PATH TARN_LAKE=/var/lib/tarn/lake
USER tarn
WORKDIR /var/lib/tarn
VOLUME /var/lib/tarn
EXPOSE 5433 8080 8815
ENTRYPOINT ["tarn"]
CMD ["--help"]
