FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN CARGO_PROFILE_RELEASE_STRIP=symbols cargo build --locked --release -p bellows-autoscaler
# The image is the program, the few libraries that it links to, and the public certificate authorities.
RUN install -D target/release/bellows /image/usr/local/bin/bellows \
    && install -D -m 644 LICENSE /image/usr/share/doc/bellows/LICENSE \
    && cp --parents --dereference --target-directory /image \
        $(ldd target/release/bellows | grep -o '/[^ ]*') \
        /etc/ssl/certs/ca-certificates.crt /usr/share/doc/libc6/copyright

FROM scratch
COPY --from=build /image /
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/bellows"]
