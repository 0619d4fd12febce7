//! Lends object_store's HTTP client to OpenDAL.

use futures::stream;
use object_store::PutPayload;
use object_store::client::{HttpClient, HttpError};
use opendal::{Buffer, HttpBody, HttpTransport};

pub struct Transport(pub HttpClient);

impl HttpTransport for Transport {
    async fn fetch(
        &self,
        request: http::Request<Buffer>,
    ) -> opendal::Result<http::Response<HttpBody>> {
        let request = request.map(|body| PutPayload::from_iter(body).into());
        let (head, body) = self.0.execute(request).await.map_err(failed)?.into_parts();
        let body = Buffer::from(body.bytes().await.map_err(failed)?);
        Ok(http::Response::from_parts(
            head,
            HttpBody::new(stream::iter([Ok(body)]), None),
        ))
    }
}

/// Not marked as temporary, since the gate has done the retrying.
fn failed(error: HttpError) -> opendal::Error {
    opendal::Error::new(opendal::ErrorKind::Unexpected, "a request failed").set_source(error)
}
