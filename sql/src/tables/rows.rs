//! Gathers a scan's rows into batches, building only the columns that were selected.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use kinquest_model::{Discovery, GroupResource, ObjectKey, Ref, Time, group_of};

use super::column::{Builder, Cell, Heading, Type, known};
use super::{Definition, Emit, Scan, Table};
use crate::error::{Result, failed};
use crate::runtime::still_wanted;

const BATCH_ROWS: usize = 2_048;
const BATCH_BYTES: usize = 2 << 20;
const ROWS_BETWEEN_GLANCES: usize = 64;

const fn shared(name: &'static str, of: Type, description: &'static str) -> Heading {
    Heading { name, of, description }
}

/// The columns that every table begins with.
pub const SHARED: [Heading; 8] = [
    shared("cluster", Type::Text, "The cluster's name."),
    shared("time", Type::Time, ""),
    shared("api_group", Type::Text, "Empty for the core group."),
    shared("resource", Type::Text, "The plural name, such as `pods`."),
    shared("kind", Type::Text, "Such as `Pod`."),
    shared("namespace", Type::Text, "Null for a cluster-scoped object."),
    shared("name", Type::Text, "The object's name."),
    shared("uid", Type::Text, "Tells apart the lives of one name; null where no record gives it."),
];

/// A row's values for the shared columns. Of `resource` and `kind`, one is enough.
#[derive(Clone, Copy, Default)]
pub struct About<'a> {
    pub time: Time,
    pub group: Option<&'a str>,
    pub resource: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub uid: Option<&'a str>,
}

impl<'a> About<'a> {
    pub fn key(time: Time, key: &'a ObjectKey, kind: &'a str, uid: &'a str) -> About<'a> {
        About {
            time,
            group: known(&key.resource.resource).and(Some(&key.resource.group)),
            resource: known(&key.resource.resource),
            kind: known(kind),
            namespace: known(&key.namespace),
            name: known(&key.name),
            uid: known(uid),
        }
    }

    pub fn object(time: Time, object: &'a Ref) -> About<'a> {
        About {
            time,
            group: Some(group_of(&object.api_version)),
            resource: None,
            kind: known(&object.kind),
            namespace: object.namespace.as_deref(),
            name: known(&object.name),
            uid: object.uid.as_deref().and_then(known),
        }
    }
}

/// The cluster's resources, by resource name and by kind in lower case.
pub struct Kinds(HashMap<String, Vec<Discovery>>);

impl Kinds {
    pub fn new(resources: Vec<Discovery>) -> Kinds {
        let mut named: HashMap<String, Vec<Discovery>> = HashMap::new();
        for served in resources {
            for name in BTreeSet::from([served.resource.resource.clone(), served.kind.to_lowercase()]) {
                named.entry(name).or_default().push(served.clone());
            }
        }
        named.remove("");
        Kinds(named)
    }

    /// The resources that a kind or a resource name can mean, in one group or in any.
    pub fn named<'a>(&'a self, name: &str, group: Option<&str>) -> impl Iterator<Item = &'a Discovery> {
        let all = self.0.get(name).or_else(|| self.0.get(&name.to_lowercase())).into_iter().flatten();
        all.filter(move |served| group.is_none_or(|group| served.resource.group == group))
    }

    /// The one resource that a kind or a resource name can mean.
    pub fn only(&self, name: &str, group: Option<&str>) -> Option<&Discovery> {
        let mut found = self.named(name, group);
        found.next().filter(|_| found.next().is_none())
    }

    fn complete<'a>(&'a self, about: &mut About<'a>) {
        if about.resource.is_some() && about.kind.is_some() {
            return;
        }
        let Some(served) = about.resource.or(about.kind).and_then(|name| self.only(name, about.group)) else {
            return;
        };
        about.group = Some(&served.resource.group);
        about.resource = Some(&served.resource.resource);
        about.kind = known(&served.kind).or(about.kind);
    }
}

pub struct Rows<'a, T: 'static> {
    table: &'a Definition<T>,
    scan: &'a Scan,
    cluster: &'a str,
    kinds: &'a Kinds,
    /// The scan's filter, by column.
    required: Vec<(usize, &'a BTreeSet<String>)>,
    schema: SchemaRef,
    builders: Vec<Builder>,
    count: usize,
    bytes: usize,
    /// Those that the filter rules out too.
    offered: usize,
    emit: Emit<'a>,
    /// Set once nobody wants more rows, or they cannot be built.
    end: Option<Result<()>>,
}

impl<'a, T> Rows<'a, T> {
    pub(super) fn new(
        table: &'a Definition<T>,
        scan: &'a Scan,
        cluster: &'a str,
        kinds: &'a Kinds,
        emit: Emit<'a>,
    ) -> Rows<'a, T> {
        let headings = table.headings();
        let required = |(column, heading): (usize, &Heading)| {
            let values = scan.filter.values.get(heading.name)?;
            matches!(heading.of, Type::Text | Type::Json).then_some((column, values))
        };
        Rows {
            required: headings.iter().enumerate().filter_map(required).collect(),
            schema: table.schema_of(&scan.columns),
            builders: scan.columns.iter().map(|&column| Builder::new(headings[column].of)).collect(),
            count: 0,
            bytes: 0,
            offered: 0,
            end: None,
            table,
            scan,
            cluster,
            kinds,
            emit,
        }
    }

    /// The names of the columns that are selected or filtered on.
    pub fn needed(&self) -> Vec<&'static str> {
        let headings = self.table.headings();
        let filtered = self.required.iter().map(|(column, _)| column);
        self.scan.columns.iter().chain(filtered).map(|&column| headings[column].name).collect()
    }

    /// The resource that the filter narrows the scan to, where it is known to be just one.
    pub fn resource(&self) -> Option<GroupResource> {
        let filter = &self.scan.filter;
        if let Some((group, resource)) = filter.only("api_group").zip(filter.only("resource")) {
            return Some(GroupResource { group, resource });
        }
        let name = filter.only("resource").or_else(|| filter.only("kind"))?;
        Some(self.kinds.only(&name, filter.only("api_group").as_deref())?.resource.clone())
    }

    /// A store finds a resource by its index, and a kind only by reading on.
    pub fn narrow(&self, scan: &mut kinquest_store::Scan) {
        let needed = self.needed();
        scan.without_keys = SHARED[2..].iter().all(|column| !needed.contains(&column.name));
        if let Some(GroupResource { group, resource }) = self.resource() {
            (scan.api_group, scan.resource) = (Some(group), Some(resource));
        }
    }

    pub fn push(&mut self, row: &T) -> ControlFlow<()> {
        self.offered += 1;
        if self.offered.is_multiple_of(ROWS_BETWEEN_GLANCES) && self.end.is_none() {
            self.end = still_wanted().err().map(Err);
        }
        let mut about = (self.table.about)(row);
        self.kinds.complete(&mut about);
        let cell = |column: usize| match column {
            0 => Cell::from(self.cluster),
            1 => about.time.into(),
            2..8 => [about.group, about.resource, about.kind, about.namespace, about.name, about.uid]
                [column - 2]
                .into(),
            _ => (self.table.columns[column - SHARED.len()].value)(row),
        };
        let holds = |(column, values): &(usize, &BTreeSet<String>)| match cell(*column) {
            Cell::Text(text) => values.contains(&*text),
            _ => false,
        };
        if self.end.is_none() && self.scan.filter.span.contains(about.time) && self.required.iter().all(holds)
        {
            for (builder, &column) in self.builders.iter_mut().zip(&self.scan.columns) {
                self.bytes += builder.push(cell(column));
            }
            self.count += 1;
            if self.count >= self.scan.limit.unwrap_or(usize::MAX).min(BATCH_ROWS)
                || self.bytes >= BATCH_BYTES
            {
                self.flush();
            }
        }
        if self.end.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn extend(&mut self, rows: impl IntoIterator<Item = T>) {
        let _ = rows.into_iter().try_for_each(|row| self.push(&row));
    }

    fn flush(&mut self) {
        let arrays = self.builders.iter_mut().map(Builder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.count));
        (self.count, self.bytes) = (0, 0);
        self.end = match RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options) {
            Ok(batch) => (self.emit)(batch).break_value(),
            Err(error) => Some(Err(failed(error))),
        };
    }

    /// Breaks if no more rows are wanted.
    pub(super) fn finish(mut self) -> ControlFlow<Result<()>> {
        if self.end.is_none() && self.count > 0 {
            self.flush();
        }
        self.end.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }
}
