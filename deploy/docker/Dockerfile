# Saltgate alone, to run beside a master's container. From the root of the repository:
#
#   docker build -f deploy/docker/Dockerfile --build-arg VERSION="$(deploy/version.sh)" -t saltgate .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/saltgate ./cmd/api \
    && mkdir -p /out/state/saltgate

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/saltgate /usr/bin/saltgate
COPY --from=build --chown=450:450 /out/state /var/lib
# It must be the uid of the master, as in salt.Dockerfile. Name another with --user.
USER 450:450
ENV SALTGATE_DATA=/var/lib/saltgate
# With no /tmp, SQLite keeps its temporary files here.
WORKDIR /var/lib/saltgate
VOLUME /var/lib/saltgate
EXPOSE 8080
ENTRYPOINT ["/usr/bin/saltgate"]
CMD ["serve"]
