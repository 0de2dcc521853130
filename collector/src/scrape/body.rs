//! Reads the body of a pod's answer, within limits.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::body::Body;
use prost::Message;

use super::{answer::Answer, turns::Turns};
use crate::{Failure, Stat, page::Sieve};

const NOT_A_STAT: Failure = Failure::Undecodable("protobuf for a Stat");
/// A real `Stat` has about 100 bytes.
const MAX_STAT_BYTES: usize = 4096;
/// Compressed bytes to expand at a time. They may grow a thousandfold.
const GZIP_STEP: usize = 1024;
/// Bytes of one page to sift before other workloads get a turn.
const TURN_BYTES: usize = 256 << 10;

pub(super) async fn read_stat(answer: Answer<impl Body<Data = Bytes> + Unpin>) -> Result<Stat, Failure> {
    let (is_stat, mut body, mut bytes) = (answer.is_stat, answer.body()?, Bytes::new());
    if !is_stat {
        return Err(NOT_A_STAT);
    }
    while let Some(piece) = next_piece(&mut body).await? {
        if bytes.len() + piece.len() > MAX_STAT_BYTES {
            return Err(NOT_A_STAT);
        }
        bytes = if bytes.is_empty() { piece } else { [bytes, piece].concat().into() };
    }
    let stat = Stat::decode(&*bytes).map_err(|_| NOT_A_STAT)?;
    if stat.is_plausible() { Ok(stat) } else { Err(Failure::BadValue("the load in its Stat".into())) }
}

/// Passes a page through `sieve`, decompressing it on the way.
pub(super) async fn read_page(
    answer: Answer<impl Body<Data = Bytes> + Unpin>,
    sieve: &mut Sieve<'_>,
    turns: &Turns,
) -> Result<(), Failure> {
    let (is_gzip, mut body, mut turn_end) = (answer.is_gzip, answer.body()?, TURN_BYTES);
    let mut is_turn_over = |sieve: &Sieve| {
        let is_over = sieve.read() > turn_end;
        turn_end = if is_over { sieve.read() + TURN_BYTES } else { turn_end };
        is_over
    };
    if is_gzip {
        let mut decoder = MultiGzDecoder::new(&mut *sieve);
        while let Some(piece) = next_piece(&mut body).await? {
            for step in piece.chunks(GZIP_STEP) {
                decoder.write_all(step).map_err(gzip_failure)?;
                if is_turn_over(decoder.get_ref()) {
                    turns.next().await;
                }
            }
        }
        decoder.try_finish().map_err(gzip_failure)?;
    } else {
        while let Some(piece) = next_piece(&mut body).await? {
            sieve.push(&piece)?;
            if is_turn_over(sieve) {
                turns.next().await;
            }
        }
    }
    sieve.finish()
}

async fn next_piece(body: &mut (impl Body<Data = Bytes> + Unpin)) -> Result<Option<Bytes>, Failure> {
    let frame = body.frame().await.transpose().map_err(|_| Failure::Protocol)?;
    Ok(frame.and_then(|frame| frame.into_data().ok()))
}

/// The sieve's own failure, or else the decompressor's.
fn gzip_failure(error: io::Error) -> Failure {
    error.downcast().unwrap_or(Failure::Undecodable("gzip"))
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, write::GzEncoder};
    use http::{Response, header::CONTENT_ENCODING};
    use http_body_util::Full;

    use super::*;
    use crate::page::{Meter, Query};

    #[tokio::test]
    async fn a_page_is_cut_off_at_16_mib_after_decompression() {
        let mebibyte = format!("#{:1022}\n", "").repeat(1024).into_bytes();
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&mebibyte).unwrap();
        let signal = "load".parse().unwrap();
        for (encoding, piece) in [("gzip", encoder.finish().unwrap()), ("identity", mebibyte)] {
            for (count, expected) in [(16, Ok(())), (17, Err("too_large"))] {
                let body = Full::new(Bytes::from(piece.repeat(count)));
                let response = Response::builder().header(CONTENT_ENCODING, encoding).body(body).unwrap();
                let mut sieve = Meter::default().sieve(Query::SignalOnly(&signal));
                let result = read_page(response.into(), &mut sieve, &Turns::default()).await;
                assert_eq!(result.map_err(|failure| failure.cause()), expected, "{encoding}");
            }
        }
    }
}
