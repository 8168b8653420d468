ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts/dependencies scripts/environment.sh scripts/
RUN scripts/dependencies build
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY cmake cmake
COPY include include
COPY policies policies
COPY server server
RUN cmake --preset release -DPORTCULLIS_TESTS=OFF && cmake --build build --parallel "$(nproc)"
COPY scripts/collect-runtime scripts/
RUN scripts/collect-runtime build /runtime

FROM scratch
COPY --from=build /runtime /
# Numeric, so that runAsNonRoot can check it. OpenShift substitutes its own.
USER 65532:65532
EXPOSE 8443 9090
ENTRYPOINT ["/usr/bin/portcullis"]
CMD ["--help"]
