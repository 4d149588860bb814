//! Expands a compressed reply as it arrives.

use std::io::Write;

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use futures::{StreamExt, TryStreamExt, stream};

use crate::live::api::{Body, Failure};

/// gzip expands at most about a thousandfold, so this bounds what one step holds.
const STEP_BYTES: usize = 8 << 10;

pub fn expanded(body: Body) -> Body {
    let in_steps = |mut chunk: Bytes| {
        let step = move || (!chunk.is_empty()).then(|| Ok(Some(chunk.split_to(chunk.len().min(STEP_BYTES)))));
        stream::iter(std::iter::from_fn(step))
    };
    let mut decoder = MultiGzDecoder::new(Vec::new());
    let expand = move |step: Result<Option<Bytes>, Failure>| {
        let written = match step? {
            Some(step) => decoder.write_all(&step),
            None => decoder.try_finish(),
        };
        written.map(|()| std::mem::take(decoder.get_mut()).into()).map_err(|_| Failure::Unreadable)
    };
    body.map_ok(in_steps).try_flatten().chain(stream::iter([Ok(None)])).map(expand).boxed()
}
