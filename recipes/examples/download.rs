//! A download that resumes with `Range`, and succeeds only when the file is provably complete.

use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use reqwest::header::{self, HeaderValue};
use reqwest::{Client, Response, StatusCode, Version};
use retry_core::{Verdict, http::classify_response, retry};

#[derive(Default)]
struct Download {
    url: String,
    bytes: Vec<u8>,
    /// The strong ETag of `bytes`. If it is `None`, the next attempt restarts at offset 0.
    etag: Option<HeaderValue>,
    /// The total file size, once the server has reported it.
    size: Option<usize>,
    /// Bytes received in all attempts. Unlike `bytes.len()`, it keeps increasing after a restart.
    received_byte_count: usize,
    /// How often `bytes` was discarded. Without a limit, a restart loop would count as progress.
    restart_count: u32,
}

impl Download {
    #[retry(
        exponential(initial = 50ms, max_attempts = 3, max_elapsed = 1h),
        classify = |outcome| match outcome {
            Err(error) if self.restart_count < 3 => classify_error(error),
            _ => Verdict::Done,
        },
        progress = self.received_byte_count,
    )]
    async fn fetch_remaining(&mut self, client: &Client) -> Result<()> {
        // Range offsets refer to the encoded bytes, so disable on-the-fly compression.
        let mut request = client.get(&self.url).header(header::ACCEPT_ENCODING, "identity");
        if let Some(etag) = &self.etag {
            let range = format!("bytes={}-", self.bytes.len());
            request = request.header(header::RANGE, range).header(header::IF_RANGE, etag);
        }
        let response = request.send().await?;
        // The HTTP client decodes only `chunked`, so any other transfer coding would corrupt `bytes`.
        let transfer_coding = response.headers().get(header::TRANSFER_ENCODING);
        ensure!(
            transfer_coding.is_none() || is_chunked(&response),
            "unsupported `Transfer-Encoding`: {transfer_coding:?}"
        );
        match response.status() {
            // The server also sends the full file if it has changed, or if it ignores `Range`.
            StatusCode::OK if !is_partial(&response) => self.read_full_body(response).await?,
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => {
                self.read_partial_body(response).await?
            }
            StatusCode::RANGE_NOT_SATISFIABLE => self.verify_complete(&response)?,
            status => {
                let verdict = classify_response(status, response.headers());
                bail!(StatusError { status, verdict })
            }
        }
        ensure!(self.size == Some(self.bytes.len()), "incomplete after {} bytes", self.bytes.len());
        Ok(())
    }

    async fn read_full_body(&mut self, mut response: Response) -> Result<()> {
        self.restart_count += u32::from(!self.bytes.is_empty());
        self.bytes.clear();
        // A weak ETag, `W/".."`, does not guarantee identical bytes, so it is invalid in `If-Range`.
        let etag = response.headers().get(header::ETAG);
        self.etag = etag.filter(|etag| etag.as_bytes().starts_with(b"\"")).cloned();
        self.size = response.content_length().map(usize::try_from).transpose()?;
        while let Some(chunk) = response.chunk().await? {
            self.append_chunk(&chunk);
        }
        // Any other body of unknown size ends at connection close, which looks like truncation.
        if is_chunked(&response) || response.version() >= Version::HTTP_2 {
            self.size = Some(self.bytes.len());
        }
        Ok(())
    }

    async fn read_partial_body(&mut self, mut response: Response) -> Result<()> {
        let Some((end, size)) = self.validate_range(&response) else {
            self.etag = None;
            bail!(
                "`Content-Range` or `ETag` does not continue the file at byte {}",
                self.bytes.len()
            );
        };
        self.size = size;
        while let Some(chunk) = response.chunk().await? {
            if self.bytes.len() + chunk.len() > end {
                self.etag = None;
                bail!("the body extends past byte {end}, the end of its `Content-Range`");
            }
            self.append_chunk(&chunk);
        }
        Ok(())
    }

    /// Returns the range's end offset and the file size, if the response continues `bytes` and its
    /// headers are consistent.
    fn validate_range(&self, response: &Response) -> Option<(usize, Option<usize>)> {
        let (range, size) = parse_content_range(response)?;
        let (first, last) = range.split_once('-')?;
        let start = first.parse::<usize>().ok()?;
        let end = last.parse::<usize>().ok()?.checked_add(1)?;
        let size = if size == "*" { self.size } else { Some(size.parse().ok()?) };
        // The ETag is compared here too, since a server may obey `Range` and ignore `If-Range`.
        let is_same_file = response.headers().get(header::ETAG) == Some(self.etag.as_ref()?)
            && (self.size.is_none() || self.size == size);
        let is_next_range = start == self.bytes.len()
            && start < end
            && size.is_none_or(|size| end <= size)
            && response.content_length().is_none_or(|length| length == (end - start) as u64);
        (is_same_file && is_next_range).then_some((end, size))
    }

    /// Checks that the file size in a 416 response equals `bytes.len()`, so that no byte is missing.
    fn verify_complete(&mut self, response: &Response) -> Result<()> {
        let etag = self.etag.take().context("416 for a request with no range")?;
        let size = parse_content_range(response).and_then(|(_, size)| size.parse().ok());
        let is_same_file = response.headers().get(header::ETAG).is_none_or(|new| *new == etag)
            && (self.size.is_none() || self.size == size);
        ensure!(is_same_file && size == Some(self.bytes.len()), "416 before the end of the file");
        self.size = size;
        Ok(())
    }

    fn append_chunk(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        self.received_byte_count += chunk.len();
    }
}

/// Returns whether `Content-Range` marks a 200 response as partial content.
fn is_partial(response: &Response) -> bool {
    let is_length = |size: u64| response.content_length() == Some(size);
    parse_content_range(response).is_some_and(|(_, size)| !size.parse().is_ok_and(is_length))
}

fn is_chunked(response: &Response) -> bool {
    get_header(response, header::TRANSFER_ENCODING)
        .is_some_and(|coding| coding.eq_ignore_ascii_case("chunked"))
}

/// Splits `bytes 10-19/100` into the range and the file size. Either may be `*`.
fn parse_content_range(response: &Response) -> Option<(&str, &str)> {
    let (unit, range) = get_header(response, header::CONTENT_RANGE)?.split_once(' ')?;
    range.split_once('/').filter(|_| unit.eq_ignore_ascii_case("bytes"))
}

fn get_header(response: &Response, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

#[derive(Debug, thiserror::Error)]
#[error("unexpected status {status}")]
struct StatusError {
    status: StatusCode,
    verdict: Verdict,
}

fn classify_error(error: &Error) -> Verdict {
    if let Some(StatusError { verdict, .. }) = error.downcast_ref() {
        return *verdict;
    }
    match error.downcast_ref::<reqwest::Error>() {
        Some(error) if error.is_builder() || error.is_redirect() => Verdict::Done,
        _ => Verdict::Retry,
    }
}

/// Returns the file as the server stores it, so a file with a `Content-Encoding` stays encoded.
///
/// `max_elapsed` does not interrupt an attempt, so `read_timeout` bounds a stalled response.
async fn download_file(url: String, read_timeout: Duration) -> Result<Vec<u8>> {
    // Decompression would change the offsets, and any dependency can enable its Cargo features.
    let builder = Client::builder().no_gzip().no_brotli().no_zstd().no_deflate();
    // `no_proxy` is needed only because this example uses a loopback server.
    let client = builder.read_timeout(read_timeout).no_proxy().build()?;
    let mut download = Download { url, ..Download::default() };
    download.fetch_remaining(&client).await?;
    Ok(download.bytes)
}

#[tokio::main]
async fn main() -> Result<()> {
    let (url, requests) = server::start_server(server::truncate_every(10_000));
    assert!(download_file(url, Duration::from_secs(30)).await? == server::generate_file(1));
    println!("downloaded the file with these requests:");
    requests.try_iter().for_each(|request| println!("  {request}"));
    Ok(())
}

/// A raw TCP server, because an HTTP library does not send invalid responses.
mod server {
    use std::collections::BTreeMap;
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::ops::Range;
    use std::sync::mpsc;

    pub const FILE_SIZE: usize = 100_000;

    /// Every 4-byte word is unique, so data at a wrong offset is detected.
    pub fn generate_file(version: u32) -> Vec<u8> {
        (0..FILE_SIZE as u32 / 4).flat_map(|index| (version << 24 | index).to_be_bytes()).collect()
    }

    #[derive(Clone)]
    pub struct Reply {
        pub status: u16,
        pub headers: BTreeMap<&'static str, String>,
        pub body: Vec<u8>,
    }

    impl Reply {
        pub fn new(status: u16, body: &[u8]) -> Self {
            let reply = Self { status, headers: BTreeMap::new(), body: body.into() };
            reply.with_header("content-length", body.len()).with_header("connection", "close")
        }

        pub fn full(version: u32) -> Self {
            Self::new(200, &generate_file(version)).with_header("etag", format!("\"v{version}\""))
        }

        pub fn partial(version: u32, range: Range<usize>) -> Self {
            Self::new(206, &generate_file(version)[range.clone()])
                .with_header("etag", format!("\"v{version}\""))
                .with_header(
                    "content-range",
                    format!("bytes {}-{}/{FILE_SIZE}", range.start, range.end - 1),
                )
        }

        pub fn with_header(mut self, header: &'static str, value: impl ToString) -> Self {
            self.headers.insert(header, value.to_string());
            self
        }

        pub fn truncated_to(mut self, length: usize) -> Self {
            self.body.truncate(length);
            self
        }
    }

    pub fn truncate_every(length: usize) -> Vec<Reply> {
        let suffix =
            (length..FILE_SIZE).step_by(length).map(|start| Reply::partial(1, start..FILE_SIZE));
        [Reply::full(1)].into_iter().chain(suffix).map(|reply| reply.truncated_to(length)).collect()
    }

    /// Serves `replies` in a cycle. Returns the URL, and each request's `Range` and `If-Range`.
    pub fn start_server(replies: Vec<Reply>) -> (String, mpsc::Receiver<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            let mut open_streams = Vec::new();
            for (Reply { status, headers, body }, stream) in
                replies.into_iter().cycle().zip(listener.incoming())
            {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty());
                let range_headers = Vec::from_iter(head.filter(|line| line.contains("range: ")));
                _ = sender.send(if range_headers.is_empty() {
                    "no range".into()
                } else {
                    range_headers.join(", ")
                });
                let mut head = format!("HTTP/1.1 {status} \r\n");
                head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
                // The write fails if the client rejects the headers and disconnects.
                _ = stream.write_all(&[head.as_bytes(), b"\r\n", &body].concat());
                if headers["connection"] == "keep-alive" {
                    open_streams.push(stream);
                }
            }
        });
        (url, requests)
    }
}

#[cfg(test)]
mod tests {
    use super::server::{FILE_SIZE, Reply, generate_file, truncate_every};
    use super::*;

    const NO_RANGE: &str = "no range";
    const PREFIX_SIZE: usize = 30_000;

    impl Reply {
        fn without_header(mut self, header: &str) -> Self {
            self.headers.remove(header);
            self
        }

        /// Encodes the body as one chunk, followed by the terminating chunk.
        fn chunked(mut self) -> Self {
            let length = format!("{:x}\r\n", self.body.len());
            self.body = [length.as_bytes(), &self.body, b"\r\n0\r\n\r\n"].concat();
            self.without_header("content-length").with_header("transfer-encoding", "chunked")
        }

        fn without_last_chunk(self) -> Self {
            let length = self.body.len() - "0\r\n\r\n".len();
            self.truncated_to(length)
        }
    }

    fn compress(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn build_prefix() -> Reply {
        Reply::full(1).truncated_to(PREFIX_SIZE)
    }

    fn build_chunked_prefix() -> Reply {
        build_prefix().chunked().without_last_chunk()
    }

    fn build_suffix() -> Reply {
        Reply::partial(1, PREFIX_SIZE..FILE_SIZE)
    }

    fn build_416(size: usize) -> Reply {
        Reply::new(416, b"").with_header("content-range", format!("bytes */{size}"))
    }

    fn format_range(start: usize) -> String {
        format!("range: bytes={start}-, if-range: \"v1\"")
    }

    /// Returns the downloaded file version, or `None` on an error, and the requests.
    async fn run_download(replies: impl Into<Vec<Reply>>) -> (Option<u32>, Vec<String>) {
        let (url, requests) = server::start_server(replies.into());
        let bytes = download_file(url, Duration::from_secs(60)).await.ok();
        let find_version =
            |bytes| (1..=2).find(|n| generate_file(*n) == bytes).expect("corrupt data as `Ok`");
        (bytes.map(find_version), requests.try_iter().collect())
    }

    /// Asserts that `invalid`, served after `first`, restarts the download at offset 0.
    async fn assert_restarts(first: Reply, invalid: Reply) {
        let expected = (Some(2), vec![NO_RANGE.into(), format_range(PREFIX_SIZE), NO_RANGE.into()]);
        assert_eq!(
            run_download([first, invalid.clone(), Reply::full(2)]).await,
            expected,
            "{:?}",
            invalid.headers
        );
    }

    #[tokio::test]
    async fn progress_resets_max_attempts() {
        let (version, requests) = run_download(truncate_every(9_999)).await;
        assert_eq!(version, Some(1));
        assert_eq!(requests[1..], Vec::from_iter((1..11).map(|index| format_range(index * 9_999))));
    }

    #[cfg(feature = "testing")]
    #[tokio::test]
    async fn progress_resets_the_delay() {
        let time = retry_core::testing::VirtualTime::start();
        run_download(truncate_every(9_999)).await;
        assert_eq!(time.sleeps(), [Duration::from_millis(50); 10]);
    }

    #[tokio::test]
    async fn rejects_206_at_wrong_offset() {
        for start in [0, PREFIX_SIZE - 4, PREFIX_SIZE + 4] {
            assert_restarts(build_prefix(), Reply::partial(1, start..FILE_SIZE)).await;
        }
        // Appending this range would give the correct total size.
        assert_restarts(build_prefix(), Reply::partial(1, 0..FILE_SIZE - PREFIX_SIZE)).await;
    }

    #[tokio::test]
    async fn rejects_206_with_missing_or_malformed_range() {
        assert_restarts(build_prefix(), build_suffix().without_header("content-range")).await;
        for range in [
            "bytes",
            "bytes */100000",
            "bytes 30000-99999",
            "bytes 30000-99999/many",
            "bytes 30000-10/100000",
            "bytes 30000-99999/50000",
            "bytes 30000-18446744073709551615/*",
            "items 30000-99999/100000",
        ] {
            let invalid = build_suffix().with_header("content-range", range);
            assert_restarts(build_chunked_prefix(), invalid).await;
        }
    }

    #[tokio::test]
    async fn rejects_206_with_wrong_body_length() {
        let long = Reply { body: generate_file(1), ..build_suffix() };
        assert_restarts(build_prefix(), long.clone().with_header("content-length", FILE_SIZE))
            .await;
        assert_restarts(build_prefix(), long.chunked()).await;
        assert_restarts(
            build_prefix(),
            build_suffix().truncated_to(8).with_header("content-length", 8),
        )
        .await;
    }

    #[tokio::test]
    async fn rejects_206_of_changed_file() {
        let changed = Reply::partial(2, PREFIX_SIZE..FILE_SIZE);
        assert_restarts(build_prefix(), changed.clone().without_header("etag")).await;
        assert_restarts(build_prefix(), changed).await;
        let longer = build_suffix().with_header("content-range", "bytes 30000-99999/200000");
        assert_restarts(build_prefix(), longer).await;
    }

    #[tokio::test]
    async fn rejects_unrequested_206() {
        assert_eq!(
            run_download([Reply::partial(1, 0..PREFIX_SIZE)]).await,
            (None, vec![NO_RANGE.into(); 3])
        );
    }

    #[tokio::test]
    async fn detects_partial_content_with_status_200() {
        let as_200 = |reply| Reply { status: 200, ..reply };
        assert_eq!(run_download([build_prefix(), as_200(build_suffix())]).await.0, Some(1));
        assert_eq!(run_download([as_200(Reply::partial(1, 0..PREFIX_SIZE))]).await.0, None);
        assert_eq!(run_download([as_200(Reply::partial(1, 0..FILE_SIZE))]).await.0, Some(1));
    }

    #[tokio::test]
    async fn requests_remainder_after_short_range() {
        let replies = [
            build_prefix(),
            Reply::partial(1, PREFIX_SIZE..60_000),
            Reply::partial(1, 60_000..FILE_SIZE),
        ];
        assert_eq!(
            run_download(replies).await,
            (Some(1), vec![NO_RANGE.into(), format_range(PREFIX_SIZE), format_range(60_000)])
        );
    }

    #[tokio::test]
    async fn requests_ranges_until_416_reports_unknown_size() {
        let suffix = build_suffix().with_header("content-range", "bytes 30000-99999/*");
        let replies = [build_chunked_prefix(), suffix.clone(), build_416(FILE_SIZE)];
        assert_eq!(
            run_download(replies).await,
            (Some(1), vec![NO_RANGE.into(), format_range(PREFIX_SIZE), format_range(FILE_SIZE)])
        );
        // No 416 is needed if the first response reported the size.
        assert_eq!(
            run_download([build_prefix(), suffix]).await,
            (Some(1), vec![NO_RANGE.into(), format_range(PREFIX_SIZE)])
        );
    }

    #[tokio::test]
    async fn accepts_416_after_last_byte() {
        let replies = [Reply::full(1).chunked().without_last_chunk(), build_416(FILE_SIZE)];
        assert_eq!(
            run_download(replies).await,
            (Some(1), vec![NO_RANGE.into(), format_range(FILE_SIZE)])
        );
    }

    #[tokio::test]
    async fn restarts_after_inconsistent_416() {
        let changed = build_416(PREFIX_SIZE).with_header("etag", "\"v2\"");
        for invalid in [build_416(FILE_SIZE), build_416(10), Reply::new(416, b""), changed] {
            assert_restarts(build_chunked_prefix(), invalid).await;
        }
        // The file has shrunk to exactly the received length.
        assert_restarts(build_prefix(), build_416(PREFIX_SIZE)).await;
        assert_eq!(run_download([build_416(0)]).await, (None, vec![NO_RANGE.into(); 3]));
    }

    #[tokio::test]
    async fn restarts_without_strong_etag() {
        for first in
            [build_prefix().with_header("etag", "W/\"v1\""), build_prefix().without_header("etag")]
        {
            assert_eq!(
                run_download([first, Reply::full(1)]).await,
                (Some(1), vec![NO_RANGE.into(); 2])
            );
        }
    }

    #[tokio::test]
    async fn replaces_and_resumes_changed_file() {
        let mut replies = vec![build_prefix(), build_suffix().truncated_to(60_000)];
        replies.push(Reply::full(2).truncated_to(PREFIX_SIZE));
        replies.extend(
            [1, 2, 3]
                .map(|n| Reply::partial(2, n * PREFIX_SIZE..FILE_SIZE).truncated_to(PREFIX_SIZE)),
        );
        let (version, requests) = run_download(replies).await;
        assert_eq!((version, requests.len()), (Some(2), 6));
        assert_eq!(requests[3], "range: bytes=30000-, if-range: \"v2\"");
    }

    #[tokio::test]
    async fn terminating_chunk_proves_completion_but_connection_close_does_not() {
        let close_delimited = build_prefix().without_header("content-length");
        assert_eq!(
            run_download([close_delimited.clone(), build_suffix()]).await,
            (Some(1), vec![NO_RANGE.into(), format_range(PREFIX_SIZE)])
        );
        assert_eq!(run_download([close_delimited.without_header("etag")]).await.0, None);
        assert_eq!(
            run_download([Reply::full(1).chunked()]).await,
            (Some(1), vec![NO_RANGE.into()])
        );
    }

    #[tokio::test]
    async fn keeps_offset_after_503_and_gives_up_on_404() {
        let replies = [build_prefix(), Reply::new(503, b"busy"), build_suffix()];
        assert_eq!(
            run_download(replies).await,
            (Some(1), vec![NO_RANGE.into(), format_range(PREFIX_SIZE), format_range(PREFIX_SIZE)])
        );
        assert_eq!(run_download([Reply::new(404, b"")]).await, (None, vec![NO_RANGE.into()]));
    }

    #[cfg(feature = "testing")]
    #[tokio::test]
    async fn honours_retry_after() {
        let time = retry_core::testing::VirtualTime::start();
        let replies = [Reply::new(503, b"").with_header("retry-after", 7), Reply::full(1)];
        assert_eq!(run_download(replies).await.0, Some(1));
        assert_eq!(time.sleeps(), [Duration::from_secs(7)]);
    }

    #[tokio::test]
    async fn header_tokens_are_case_insensitive() {
        let chunked = Reply::full(1).chunked().with_header("transfer-encoding", "Chunked");
        assert_eq!(run_download([chunked]).await, (Some(1), vec![NO_RANGE.into()]));
        let suffix = build_suffix().with_header("content-range", "Bytes 30000-99999/100000");
        assert_eq!(run_download([build_prefix(), suffix]).await.0, Some(1));
    }

    #[tokio::test]
    async fn rejects_other_transfer_codings() {
        let reply = Reply::new(200, &compress(&generate_file(1))).with_header("etag", "\"v1\"");
        let size = reply.body.len();
        let reply = reply.chunked().with_header("transfer-encoding", "gzip, chunked");
        assert_eq!(run_download([reply, build_416(size)]).await.0, None);
    }

    /// The manifest enables reqwest's `gzip` feature for this test.
    #[tokio::test]
    async fn resumes_a_gzip_encoded_file_without_decoding_it() {
        let file = compress(&generate_file(1));
        let range = format!("bytes 100-{}/{}", file.len() - 1, file.len());
        let replies = [
            Reply::new(200, &file).truncated_to(100),
            Reply::new(206, &file[100..]).with_header("content-range", range),
        ];
        let add_headers = |reply: Reply| {
            reply.with_header("etag", "\"v1\"").with_header("content-encoding", "gzip")
        };
        let (url, requests) = server::start_server(replies.map(add_headers).into());
        assert!(download_file(url, Duration::from_secs(60)).await.unwrap() == file);
        assert_eq!(Vec::from_iter(requests.try_iter()), [NO_RANGE.into(), format_range(100)]);
    }

    #[tokio::test]
    async fn rejects_202() {
        assert_eq!(run_download([Reply::new(202, b"come back later")]).await.0, None);
    }

    #[tokio::test]
    async fn gives_up_without_progress() {
        let replies =
            [build_prefix(), build_suffix().truncated_to(0), build_suffix().truncated_to(0)];
        assert_eq!(
            run_download(replies).await,
            (None, vec![NO_RANGE.into(), format_range(PREFIX_SIZE), format_range(PREFIX_SIZE)])
        );
    }

    #[tokio::test]
    async fn gives_up_on_restart_loop() {
        let ignores_range = vec![build_prefix(), Reply::full(1).truncated_to(10)];
        let resumes_once = vec![build_prefix(), build_suffix().truncated_to(10)];
        for (replies, count) in [(ignores_range, 4), (resumes_once, 7)] {
            let (version, requests) = run_download(replies).await;
            assert_eq!((version, requests.len()), (None, count));
        }
    }

    #[tokio::test]
    async fn times_out_on_stalled_body() {
        let stalled = Reply::full(1).truncated_to(0).with_header("connection", "keep-alive");
        let (url, _) = server::start_server(vec![stalled]);
        let error = download_file(url, Duration::from_millis(50)).await.unwrap_err();
        assert!(error.downcast::<reqwest::Error>().unwrap().is_timeout());
    }
}
