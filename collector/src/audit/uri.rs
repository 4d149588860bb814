//! What a request's URI addresses, for records that have no `objectRef`.

use kinquest_model::{GroupResource, ObjectKey};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Address {
    pub key: ObjectKey,
    pub api_version: String,
    pub subresource: String,
}

impl Address {
    /// `None` for a URL that is no resource, such as `/healthz` or `/apis/apps/v1`.
    pub fn of(uri: &str) -> Option<Address> {
        let path = uri.split('?').next()?;
        let steps: Vec<&str> = path.split('/').filter(|step| !step.is_empty()).collect();
        let (group, version, rest) = match steps.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return None,
        };
        let (namespace, rest) = match rest.strip_prefix(&["watch"]).unwrap_or(rest) {
            own @ ["namespaces", _, "status" | "finalize"] => ("", own),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            rest => ("", rest),
        };
        let step = |index: usize| rest.get(index).copied().unwrap_or_default();
        // Only the name is ever escaped: RBAC names have colons.
        let name = percent_encoding::percent_decode_str(step(1)).decode_utf8_lossy();
        Some(Address {
            key: ObjectKey::new(GroupResource::new(group, rest.first()?), namespace, &name),
            api_version: Address::api_version(group, version),
            subresource: step(2).to_owned(),
        })
    }

    pub fn api_version(group: &str, version: &str) -> String {
        if group.is_empty() || version.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
    }
}
