//! Reads request bodies within bounds, and words refusals.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

/// Kubernetes accepts no JSON deeper than 10,000, and its envelopes add a few levels.
const MAX_DEPTH: usize = 10_016;
const READ_WITHIN: Duration = Duration::from_secs(30);
/// What a small request is charged, which bounds how many are in progress.
const LEAST_CHARGE: u32 = 16 << 10;

/// A reply that says what was wrong. It never quotes the request.
#[derive(Debug)]
pub(super) struct Rejection {
    pub(super) code: StatusCode,
    pub(super) message: String,
}

impl Rejection {
    pub(super) fn new(code: StatusCode, message: impl Into<String>) -> Rejection {
        Rejection { code, message: message.into() }
    }
}

/// A Kubernetes Status, whose message the API server puts in its own log.
impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure",
            "code": self.code.as_u16(), "message": format!("kinquest: {}", self.message),
        });
        let mut response = (self.code, axum::Json(status)).into_response();
        if matches!(self.code, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

/// Bounds each body, and the bytes of all that are in progress.
pub(super) struct Intake {
    max_bytes: u32,
    room: Arc<Semaphore>,
    wait_for_room: Duration,
}

/// A whole body, which takes up room until it is dropped.
pub(super) struct Admitted {
    pub(super) bytes: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl Intake {
    /// There is room for two bodies of the largest size.
    pub(super) fn new(max_bytes: u32, wait_for_room: Duration) -> Intake {
        let room = Semaphore::new(2 * max_bytes.max(LEAST_CHARGE) as usize);
        Intake { max_bytes, room: Arc::new(room), wait_for_room }
    }

    pub(super) async fn read(&self, body: Body) -> Result<Admitted, Rejection> {
        let stated = body.size_hint().exact();
        let expected = stated.unwrap_or(self.max_bytes.into());
        let expected = u32::try_from(expected).ok().filter(|bytes| *bytes <= self.max_bytes);
        let charge = expected.ok_or_else(|| self.too_large())?.max(LEAST_CHARGE);
        let Ok(Ok(_room)) =
            timeout(self.wait_for_room, Arc::clone(&self.room).acquire_many_owned(charge)).await
        else {
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, "too many requests are in progress"));
        };
        let bytes = timeout(READ_WITHIN, self.collect(body, stated.unwrap_or(0) as usize)).await;
        let bytes =
            bytes.map_err(|_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))??;
        if nests_deeper_than(MAX_DEPTH, &bytes) {
            return Err(Rejection::new(StatusCode::BAD_REQUEST, "the body is nested too deeply"));
        }
        Ok(Admitted { bytes, _room })
    }

    async fn collect(&self, mut body: Body, capacity: usize) -> Result<Vec<u8>, Rejection> {
        let mut bytes = Vec::with_capacity(capacity);
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "the body was cut short"))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > self.max_bytes as usize {
                return Err(self.too_large());
            }
            bytes.extend_from_slice(&data);
        }
        Ok(bytes)
    }

    fn too_large(&self) -> Rejection {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} bytes", self.max_bytes),
        )
    }
}

fn nests_deeper_than(limit: usize, json: &[u8]) -> bool {
    let (mut depth, mut at) = (0usize, 0);
    while let Some(byte) = json.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' if depth == limit => return true,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => at = end_of_string(json, at),
            _ => {}
        }
    }
    false
}

fn end_of_string(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if json[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    json.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        assert!(!nests_deeper_than(2, br#"{"a": ["[[[\"[[[", "\\"], "b": {}}"#));
        assert!(nests_deeper_than(2, br#"{"a": "\\", "b": [[]]}"#));
        assert!(!nests_deeper_than(2, br#"{"cut short\"#));
    }

    #[tokio::test]
    async fn a_body_of_unstated_length_is_cut_off_at_the_limit() {
        let endless = futures::stream::repeat(Ok::<_, std::convert::Infallible>("0123456789"));
        let refused = Intake::new(1000, Duration::ZERO).read(Body::from_stream(endless)).await;
        assert_eq!(refused.err().unwrap().code, StatusCode::PAYLOAD_TOO_LARGE);
    }

    #[tokio::test]
    async fn bodies_in_progress_push_back_on_the_next() {
        let intake = Intake::new(LEAST_CHARGE, Duration::ZERO);
        let held = [intake.read("1".into()).await.unwrap(), intake.read("2".into()).await.unwrap()];
        let response = intake.read("3".into()).await.err().unwrap().into_response();
        assert_eq!(response.status(), StatusCode::TOO_MANY_REQUESTS);
        assert_eq!(response.headers()[header::RETRY_AFTER], "1");
        drop(held);
        assert_eq!(intake.read("3".into()).await.unwrap().bytes, b"3");
    }
}
