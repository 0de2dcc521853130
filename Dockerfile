FROM rust:1.95-slim-bookworm AS rust
WORKDIR /source
ENV CARGO_PROFILE_RELEASE_STRIP=symbols

# The manifests with empty crates, which change only when the dependencies may have.
FROM rust AS manifests
COPY . .
RUN find . -type f ! -name 'Cargo.*' ! -name lib.rs ! -name main.rs ! -path '*/src/bin/*' -delete \
    && find . -type d -empty -delete \
    && echo '#![allow(warnings)] fn main() {}' | tee $(find . -name '*.rs')

FROM rust AS build
COPY --from=manifests /source .
RUN cargo build --locked --release -p bellows-autoscaler
COPY . .
# Cargo goes by the time of a file, and the real ones are older than the empty ones were.
RUN touch $(find autoscaler collector crds -name lib.rs -o -name main.rs) \
    && cargo build --locked --release -p bellows-autoscaler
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
