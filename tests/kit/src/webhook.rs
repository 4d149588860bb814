//! A receiver of JSON posts on loopback, which can be down, slow or unwilling.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

/// It refuses connections until [`Webhook::listen`], and then serves for as long as the process lives.
#[derive(Clone)]
pub struct Webhook {
    address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    replies: VecDeque<Option<String>>,
    posts: Vec<Post>,
    unanswered: Vec<TcpStream>,
}

#[derive(Clone, Debug)]
pub struct Post {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
    /// It was answered with 200.
    pub is_taken: bool,
}

impl Webhook {
    /// The part of its URL that stands for a password.
    pub const SECRET: &str = "s3cr3t-path";

    pub fn down() -> Webhook {
        Webhook { address: crate::free_address(), state: Arc::default() }
    }

    pub fn up() -> Webhook {
        let webhook = Webhook::down();
        webhook.listen();
        webhook
    }

    pub fn listen(&self) {
        let (listener, webhook) = (TcpListener::bind(&self.address).expect("a free port"), self.clone());
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(webhook.serve(stream)))
        });
    }

    pub fn url(&self) -> String {
        format!("http://{}/hooks/{}", self.address, Webhook::SECRET)
    }

    /// Answers one post with this status, and any headers on the lines after it.
    pub fn refuse_one(&self, status: &str) {
        self.state().replies.push_back(Some(status.replace('\n', "\r\n")));
    }

    /// Leaves one post without an answer.
    pub fn stall_one(&self) {
        self.state().replies.push_back(None);
    }

    pub fn posts(&self) -> Vec<Post> {
        self.state().posts.clone()
    }

    pub fn taken(&self) -> Vec<Value> {
        self.posts().into_iter().filter(|post| post.is_taken).map(|post| post.body).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the webhook's state")
    }

    fn serve(&self, mut stream: TcpStream) -> anyhow::Result<()> {
        let (mut reader, mut head) = (BufReader::new(&stream), String::new());
        while reader.read_line(&mut head)? > "\r\n".len() {}
        let lower = head.to_lowercase();
        let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
        let body = serde_json::from_reader(reader.take(length.parse()?))?;
        let mut state = self.state();
        let scripted = state.replies.pop_front();
        state.posts.push(Post { head, body, is_taken: scripted.is_none() });
        match scripted.unwrap_or_else(|| Some("200 OK".to_owned())) {
            Some(status) => {
                write!(stream, "HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")?
            }
            None => state.unanswered.push(stream),
        }
        Ok(())
    }
}
