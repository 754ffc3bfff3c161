//! The steps that wait for a URL, a port or a file.

use tokio::net::TcpStream;

use crate::error::Result;
use crate::http::Server;
use crate::log;
use crate::steps::general::{File, Http, Tcp};
use crate::steps::timeout::Timeout;

impl Http {
    pub async fn run(&self) -> Result<()> {
        let server = Server::new(&self.url, &self.tls, self.token_file.as_deref())?;
        let url = &self.url.0;
        let target = url.path_and_query().map_or("/", |target| target.as_str());
        // A query may hold a secret, and an error page may repeat the request.
        let shown = format!("{}{}", server.origin(), url.path());
        let query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.splitn(2, '=').last());
        let token = self.token_file.as_ref().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        let attempt = async || {
            let answer = server.send("GET", target, String::new()).await?;
            let status_fits = self.status.map_or(answer.status / 100 == 2, |wanted| answer.status == wanted);
            if status_fits && self.contains.as_ref().is_none_or(|text| answer.body.contains(text)) {
                return Ok(());
            }
            // Kubernetes' health pages list each passed check too, which would crowd out the failed ones.
            let body: Vec<_> = answer.body.lines().filter(|line| !line.starts_with("[+]")).collect();
            let body = log::masked(&body.join(" "), query.clone().chain([token.trim()]));
            Err(format!("{shown} answered {}: {}", answer.status, log::excerpt(&body)))
        };
        self.timeout.retry(attempt).await
    }
}

impl Tcp {
    pub async fn run(&self) -> Result<()> {
        let attempt = async || match Timeout::seconds(5).race(TcpStream::connect(&self.address.0)).await {
            Some(Ok(_)) => Ok(()),
            Some(Err(error)) => Err(format!("{}: {error}", self.address.0)),
            None => Err(format!("{}: no answer", self.address.0)),
        };
        self.timeout.retry(attempt).await
    }
}

impl File {
    pub async fn run(&self) -> Result<()> {
        let path = self.path.display();
        let attempt = async || match self.path.try_exists() {
            Ok(exists) if exists != self.absent => Ok(()),
            Ok(true) => Err(format!("{path} still exists")),
            Ok(false) => Err(format!("{path} does not exist")),
            Err(error) => Err(format!("{path}: {error}")),
        };
        self.timeout.retry(attempt).await
    }
}
