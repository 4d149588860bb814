//! Verdicts on a real control plane. The rules' finer points are tested on a simulated one, in `query`.

mod deleters;
mod diagnoses;
mod fields;
mod graph;
mod impact;
mod mutator;
mod restore;

use std::sync::LazyLock;

use kinquest_testkit::objects::crd;
use kinquest_testkit::{Client, Collector, ControlPlane, Kinquest, Namespace, Object, unique, until};
use serde_json::Value;

const FINALIZER: &str = "example.com/cleanup";

/// One recording of the shared control plane, with its audit log.
pub(crate) fn recorder() -> &'static Kinquest {
    static RECORDER: LazyLock<(Kinquest, Collector)> = LazyLock::new(|| {
        let plane = ControlPlane::shared();
        let kinquest = Kinquest::new().on(plane);
        let collector = kinquest.collect(&["--audit-log", plane.audit_log().to_str().unwrap()]);
        (kinquest, collector)
    });
    &RECORDER.0
}

/// A namespace and the actors in it.
struct Cast {
    ns: Namespace,
    admin: Client,
    person: Client,
    operator: Client,
    helper: Client,
}

impl Cast {
    fn new(stem: &str) -> Cast {
        recorder();
        let plane = ControlPlane::shared();
        let (ns, admin, home) = (plane.namespace(stem), plane.admin(), unique("operators"));
        let [operator, helper] = ["manager", "helper"].map(|name| admin.controller(&home, name));
        Cast { ns, person: admin.person(&format!("{stem}@example.com")), admin, operator, helper }
    }

    /// A custom kind that the recorder is already watching.
    fn kind(&self, kind: &str) -> Value {
        let definition = self.admin.define(&crd(&format!("{}.example.com", self.ns.name), kind));
        let probe = self.admin.create(&self.ns.custom(&definition, "probe"));
        verdict(&probe, "to be recorded", |_| true);
        self.admin.delete(&probe);
        definition
    }
}

fn why(object: &Value, format: &str) -> kinquest_testkit::Output {
    recorder().run(&["why", &object.target(), "--uid", object.uid(), "--stall-after", "3s", "-o", format])
}

/// Waits until the verdict on an object is of the kind that is wanted.
#[track_caller]
pub(crate) fn verdict(object: &Value, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    until(&format!("{} {what}", object.target()), || {
        Some(why(object, "json"))
            .filter(|output| output.code == 0)
            .map(|output| output.json())
            .filter(&is_wanted)
    })
}
