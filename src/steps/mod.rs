//! What a job's `config/hooks.yml` may say. Both programs are built with these types: the hooks to run the steps, and
//! the tool to find a mistake before any VM does. They import nothing from either.

mod checked;
pub mod etcd;
pub mod general;
pub mod hook;
pub mod kubernetes;
pub mod plan;
pub mod timeout;
pub mod values;
