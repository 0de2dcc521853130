//! Percent-encodes the bytes of an HTTP/1 request's target that hyper would refuse.
//!
//! Clients send `"`, `<`, `>`, a backtick and bytes that are not UTF-8 as they are, and other proxies
//! deliver them. `http::Uri` cannot hold them, so they have to be changed before hyper reads them, and
//! that takes knowing where each request begins. hyper remains the judge of that: it is given no byte
//! beyond a head until it has said what kind of body follows, and a connection on which the two
//! disagree about the end of a head is closed.

use std::{
    io::{self, ErrorKind},
    task::{Poll, ready},
};

use bytes::{Buf, Bytes};
use memchr::memchr;
use tokio::io::ReadBuf;

/// The most that is kept of a request, in case it has to be read again.
const MAX_COPY_BYTES: usize = 4000;

/// Where in a request the next byte is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Place {
    /// Before a request, where empty lines are allowed.
    #[default]
    Start,
    Method,
    Target {
        in_query: bool,
    },
    /// In the lines of a head, or of trailers. The line `is_empty` until its first byte.
    Lines {
        is_empty: bool,
        is_head: bool,
    },
    /// After the carriage return of what may be the empty line that ends them.
    LastLine {
        is_head: bool,
    },
    /// At the end of a head that hyper has not passed on yet.
    AfterHead,
    Body {
        left: u64,
    },
    ChunkSize {
        size: u64,
        has_ended: bool,
    },
    /// `left` includes the line break after the data.
    Chunk {
        left: u64,
    },
    /// In another protocol.
    Opaque,
}

#[derive(Default)]
pub(crate) struct Escaper {
    place: Place,
    head_bytes: usize,
    /// What has been received, and not handed over yet.
    unread: Bytes,
    /// What has been handed over of the present request, unless that is too much to keep.
    copy: Option<Vec<u8>>,
}

impl Escaper {
    /// Fills `buffer` as a read does, and calls `receive` on it if that takes more bytes.
    pub(crate) fn poll_read(
        &mut self,
        buffer: &mut ReadBuf<'_>,
        receive: impl FnOnce(&mut ReadBuf<'_>) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<()>> {
        if self.place == Place::AfterHead {
            return Poll::Ready(Err(ErrorKind::InvalidData.into()));
        }
        let start = buffer.filled().len();
        if self.unread.is_empty() {
            ready!(receive(buffer))?;
            let passed = self.scan(&buffer.filled()[start..]);
            if start + passed == buffer.filled().len() {
                return Poll::Ready(Ok(()));
            }
            self.unread = Bytes::copy_from_slice(&buffer.filled()[start + passed..]);
            buffer.set_filled(start + passed);
        }
        while buffer.filled().len() == start && buffer.remaining() > 0 {
            let mut unread = std::mem::take(&mut self.unread);
            let passed = self.scan(&unread[..unread.len().min(buffer.remaining())]);
            buffer.put_slice(&unread[..passed]);
            unread.advance(passed);
            if let (0, Place::Target { in_query }) = (passed, self.place) {
                self.unread = escape(&unread, in_query);
            } else if !unread.is_empty() {
                self.unread = unread;
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Takes hyper's word that a head has ended, and that a body of this `length` follows, or else a
    /// chunked one. Returns whether that is where the head was seen to end.
    pub(crate) fn expect_body(&mut self, length: Option<u64>) -> bool {
        if self.place != Place::AfterHead {
            return false;
        }
        self.head_bytes = 0;
        self.place = match length {
            Some(0) => Place::Start,
            Some(left) => Place::Body { left },
            None => Place::ChunkSize { size: 0, has_ended: false },
        };
        true
    }

    /// Goes back to the start of the present request, unless too much of it has been handed over.
    pub(crate) fn rewind(&mut self) -> bool {
        let Some(copy) = self.copy.take() else { return false };
        *self = Self { unread: [&copy[..], &self.unread].concat().into(), ..Self::default() };
        true
    }

    /// Passes all further bytes as they are.
    pub(crate) fn stop(&mut self) {
        (self.place, self.head_bytes, self.copy) = (Place::Opaque, 0, None);
    }

    /// How much of a head hyper has been given.
    pub(crate) fn head_bytes(&self) -> usize {
        self.head_bytes
    }

    pub(crate) fn is_in_head(&self) -> bool {
        matches!(
            self.place,
            Place::Method
                | Place::Target { .. }
                | Place::Lines { is_head: true, .. }
                | Place::LastLine { is_head: true }
        )
    }

    /// Follows `bytes` up to the end of a head or a body, or to a byte that has to be encoded, and
    /// returns how many come before that.
    fn scan(&mut self, bytes: &[u8]) -> usize {
        let (is_head, mut at) = (self.place == Place::Start || self.is_in_head(), 0);
        if self.place == Place::Start {
            self.copy.get_or_insert_default().clear();
        }
        while at < bytes.len() {
            let (length, next) = step(self.place, &bytes[at..]);
            let is_stuck = length == 0 && next == self.place;
            (at, self.place) = (at + length, next);
            if is_stuck || (!is_head && next == Place::Start) {
                break;
            }
        }
        self.head_bytes += if is_head { at } else { 0 };
        self.copy.take_if(|copy| copy.len() + at > MAX_COPY_BYTES);
        if let Some(copy) = &mut self.copy {
            copy.reserve_exact(at);
            copy.extend(&bytes[..at]);
        }
        at
    }
}

/// How many of `bytes`, of which there is at least one, belong to `place`, and where they lead.
fn step(place: Place, bytes: &[u8]) -> (usize, Place) {
    let count = |left: u64| {
        let length = usize::try_from(left).map_or(bytes.len(), |left| left.min(bytes.len()));
        (length, left - length as u64)
    };
    match (place, bytes[0]) {
        (Place::Start, b'\r' | b'\n') => (1, place),
        (Place::Start, _) => (1, Place::Method),
        (Place::Method, b' ') => (1, Place::Target { in_query: false }),
        (Place::Method, _) => (1, place),
        (Place::Target { .. }, b' ') => (1, Place::Lines { is_empty: false, is_head: true }),
        (Place::Target { .. }, b'?') => (1, Place::Target { in_query: true }),
        (Place::Target { in_query }, _) => (acceptable(bytes, in_query), place),
        (Place::Lines { is_empty: true, is_head }, b'\r') => (1, Place::LastLine { is_head }),
        (Place::Lines { is_empty: true, is_head } | Place::LastLine { is_head }, b'\n') => {
            (1, if is_head { Place::AfterHead } else { Place::Start })
        }
        (Place::LastLine { is_head }, _) => (1, Place::Lines { is_empty: false, is_head }),
        (Place::Lines { is_head, .. }, _) => match memchr(b'\n', bytes) {
            Some(end) => (end + 1, Place::Lines { is_empty: true, is_head }),
            None => (bytes.len(), Place::Lines { is_empty: false, is_head }),
        },
        (Place::AfterHead, _) => (0, place),
        (Place::Body { left }, _) => match count(left) {
            (length, 0) => (length, Place::Start),
            (length, left) => (length, Place::Body { left }),
        },
        (Place::ChunkSize { size: 0, .. }, b'\n') => (1, Place::Lines { is_empty: true, is_head: false }),
        (Place::ChunkSize { size, .. }, b'\n') => (1, Place::Chunk { left: size.saturating_add(2) }),
        (Place::ChunkSize { size, has_ended }, byte) => match char::from(byte).to_digit(16) {
            Some(digit) if !has_ended => {
                (1, Place::ChunkSize { size: size.saturating_mul(16) | u64::from(digit), has_ended })
            }
            _ => (1, Place::ChunkSize { size, has_ended: true }),
        },
        (Place::Chunk { left }, _) => match count(left) {
            (length, 0) => (length, Place::ChunkSize { size: 0, has_ended: false }),
            (length, left) => (length, Place::Chunk { left }),
        },
        (Place::Opaque, _) => (bytes.len(), place),
    }
}

/// How many bytes of a target can stay as they are, before a space, a `?` or one that cannot. Control
/// characters stay, for hyper to refuse as other proxies do.
fn acceptable(bytes: &[u8], in_query: bool) -> usize {
    if !bytes[0].is_ascii() {
        let character =
            bytes[..bytes.len().min(4)].utf8_chunks().next().and_then(|it| it.valid().chars().next());
        return character.map_or(0, char::len_utf8);
    }
    let refused = if in_query { b'"' } else { b'`' };
    let ends = |&byte: &u8| matches!(byte, b' ' | b'?' | b'<' | b'>' | 0x80..) || byte == refused;
    bytes.iter().position(ends).unwrap_or(bytes.len())
}

/// Encodes the first byte, and whatever else needs it up to the target's end.
fn escape(bytes: &[u8], in_query: bool) -> Bytes {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let (mut escaped, mut place, mut rest) = (Vec::new(), Place::Target { in_query }, bytes);
    while let (Place::Target { .. }, &[byte, ..]) = (place, rest) {
        let (length, next) = if escaped.is_empty() { (0, place) } else { step(place, rest) };
        match length {
            0 => escaped.extend([b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]),
            _ => escaped.extend(&rest[..length]),
        }
        (place, rest) = (next, &rest[length.max(1)..]);
    }
    escaped.extend(rest);
    escaped.into()
}
