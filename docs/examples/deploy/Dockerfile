# Build it from the root of the module: docker build -f docs/examples/deploy/Dockerfile -t throughline .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Name your own program in place of ./cmd/orchestrator.
RUN CGO_ENABLED=0 go build -o /out/orchestrator ./cmd/orchestrator && mkdir -p /out/writable/data /out/writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/orchestrator /
COPY --from=build --chown=65532:65532 /out/writable/ /
USER 65532:65532
ENV THROUGHLINE_DATA=/data
VOLUME /data
EXPOSE 4222
HEALTHCHECK --interval=10s --timeout=10s --start-period=1m CMD ["/orchestrator", "health"]
ENTRYPOINT ["/orchestrator"]
CMD ["serve", "--listen", "0.0.0.0:4222"]
