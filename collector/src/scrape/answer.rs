//! What a scrape needs to know of a pod's HTTP response.

use std::mem::MaybeUninit;

use bytes::Bytes;
use http::Response;
use http_body_util::{Either, Full};
use hyper::body::Incoming;

use crate::Failure;

pub(super) const PROTOBUF: &str = "application/protobuf";
/// An answer up to this size, with its head, usually takes one read.
pub(super) const SMALL_ANSWER_BYTES: usize = 4096;
const MAX_HEADERS: usize = 16;

/// All of a body, or one that is still arriving.
pub(super) type Body = Either<Full<Bytes>, Incoming>;

pub(super) struct Answer<B = Body> {
    status: u16,
    pub(super) is_stat: bool,
    pub(super) is_gzip: bool,
    body: B,
}

impl<B> Answer<B> {
    fn new<'a>(status: u16, header: impl Fn(&str) -> Option<&'a [u8]>, body: B) -> Self {
        let is_stat = header("content-type") == Some(PROTOBUF.as_bytes());
        let is_gzip = header("content-encoding").is_some_and(|it| it.eq_ignore_ascii_case(b"gzip"));
        Self { status, is_stat, is_gzip, body }
    }

    /// The body, if the status is 2xx.
    pub(super) fn body(self) -> Result<B, Failure> {
        if (200..300).contains(&self.status) { Ok(self.body) } else { Err(Failure::Status(self.status)) }
    }
}

impl<B> From<Response<B>> for Answer<B> {
    fn from(response: Response<B>) -> Self {
        let (head, body) = response.into_parts();
        Self::new(head.status.as_u16(), |name| head.headers.get(name).map(|it| it.as_bytes()), body)
    }
}

impl Answer {
    /// The answer if `bytes` are exactly one 200 of a stated length, and whether its connection stays open.
    pub(super) fn whole(bytes: &Bytes) -> Option<(Self, bool)> {
        let (mut headers, mut response) =
            ([MaybeUninit::uninit(); MAX_HEADERS], httparse::Response::new(&mut []));
        let parser = httparse::ParserConfig::default();
        let parsed = parser.parse_response_with_uninit_headers(&mut response, bytes, &mut headers);
        let httparse::Status::Complete(head) = parsed.ok()? else { return None };
        let header = |name: &str| {
            response.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value)
        };
        let length: usize = str::from_utf8(header("content-length")?).ok()?.parse().ok()?;
        let is_whole = response.code == Some(200)
            && header("transfer-encoding").is_none()
            && bytes.len() - head == length;
        let stays_open = header("connection")
            .map_or(response.version == Some(1), |it| it.eq_ignore_ascii_case(b"keep-alive"));
        is_whole.then(|| (Self::new(200, header, Body::Left(bytes.slice(head..).into())), stays_open))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stays_open(text: &str) -> Option<bool> {
        Answer::whole(&Bytes::copy_from_slice(text.as_bytes())).map(|(_, stays_open)| stays_open)
    }

    #[test]
    fn only_all_of_an_answer_is_whole() {
        let text = "HTTP/1.1 200 OK\r\ncontent-LENGTH: 6\r\n\r\nload 1";
        assert!((0..text.len()).all(|length| stays_open(&text[..length]).is_none()));
        assert_eq!([stays_open(text), stays_open(&format!("{text}0"))], [Some(true), None]);
    }

    #[test]
    fn the_head_says_whether_the_connection_stays_open() {
        let heads = ["1.0 200 OK", "1.0 200 OK\r\nConnection: Keep-Alive", "1.1 200 OK\r\nConnection: close"];
        let stay = heads.map(|head| stays_open(&format!("HTTP/{head}\r\nContent-Length: 1\r\n\r\nx")));
        assert_eq!(stay, [Some(false), Some(true), Some(false)]);
    }

    #[test]
    fn anything_else_is_left_to_hyper() {
        let heads = [
            "HTTP/1.1 503 No\r\nContent-Length: 1",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 1",
            "HTTP/1.1 200 OK",
            "SSH-2.0",
        ];
        for head in heads {
            assert_eq!(stays_open(&format!("{head}\r\n\r\nx")), None, "{head}");
        }
    }
}
