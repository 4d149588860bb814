//! What a query's WHERE clause lets a scan skip. The engine checks every row again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use kinquest_model::{Span, Time};

/// Columns that a store can look up, so that a short list of values is best read one at a time.
const INDEXED: [&str; 4] = ["uid", "name", "namespace", "resource"];
pub const MAX_LOOKUPS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The values that each of these text columns may have.
    pub values: BTreeMap<String, BTreeSet<String>>,
    /// Values that the `resource` column may not have.
    pub other_than: BTreeSet<String>,
    /// Of the `time` column.
    pub span: Span,
    /// The `code` column is at least this.
    pub least_code: i64,
}

impl Filter {
    pub fn of(conditions: &[Expr]) -> Filter {
        let mut filter = Filter::default();
        conditions.iter().for_each(|condition| filter.narrow(condition));
        filter
    }

    pub fn understands(condition: &Expr) -> bool {
        Filter::of(std::slice::from_ref(condition)) != Filter::default()
    }

    pub fn allows(&self, column: &str, value: &str) -> bool {
        self.values.get(column).is_none_or(|values| values.contains(value))
    }

    /// The value that a column must have, where there is just one.
    pub fn only(&self, column: &str) -> Option<String> {
        self.values.get(column).filter(|values| values.len() == 1)?.first().cloned()
    }

    /// The values that a column may have, where they are few; otherwise none.
    pub fn few(&self, column: &str) -> Vec<String> {
        self.values
            .get(column)
            .filter(|values| values.len() <= MAX_LOOKUPS)
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    /// Filters that share no row and together let through the same, with one value for each indexed column.
    pub fn lookups(&self) -> Vec<Filter> {
        let mut lookups = vec![self.clone()];
        for column in INDEXED {
            let is_short = |values: &&BTreeSet<String>| values.len() * lookups.len() <= MAX_LOOKUPS;
            let Some(values) = self.values.get(column).filter(is_short) else { continue };
            let with = |lookup: &Filter, value: &String| {
                let mut lookup = lookup.clone();
                lookup.values.insert(column.to_owned(), [value.clone()].into());
                lookup
            };
            lookups =
                lookups.iter().flat_map(|lookup| values.iter().map(|value| with(lookup, value))).collect();
        }
        lookups
    }

    fn narrow(&mut self, condition: &Expr) {
        self.least_code = self.least_code.max(least_code(condition).unwrap_or(0));
        if let Some((column, values)) = choices(condition) {
            let allowed = self.values.entry(column.to_owned()).or_insert_with(|| values.clone());
            return allowed.retain(|value| values.contains(value));
        }
        match condition {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::NotEq, right })
                if column(left) == Some("resource") =>
            {
                self.other_than.extend(text(right));
            }
            Expr::InList(list) if list.negated && column(&list.expr) == Some("resource") => {
                self.other_than.extend(list.list.iter().filter_map(text));
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.bound(left, *op, right);
                op.swap().into_iter().for_each(|op| self.bound(right, op, left));
            }
            Expr::Between(range) if !range.negated => {
                self.bound(&range.expr, Operator::GtEq, &range.low);
                self.bound(&range.expr, Operator::LtEq, &range.high);
            }
            _ => {}
        }
    }

    fn bound(&mut self, subject: &Expr, op: Operator, limit: &Expr) {
        let Some(time) = limit.as_literal().and_then(instant).filter(|_| column(subject) == Some("time"))
        else {
            return;
        };
        // A limit in nanoseconds was rounded.
        let around = Span::instant(time).widened(Duration::from_micros(1));
        if matches!(op, Operator::Gt | Operator::GtEq | Operator::Eq) {
            self.span.from = self.span.from.max(around.from);
        }
        if matches!(op, Operator::Lt | Operator::LtEq | Operator::Eq) {
            self.span.to = self.span.to.min(around.to);
        }
    }
}

pub fn instant(value: &ScalarValue) -> Option<Time> {
    let DataType::Timestamp(_, zone) = value.data_type() else { return None };
    match value.cast_to(&DataType::Timestamp(TimeUnit::Microsecond, zone)).ok()? {
        ScalarValue::TimestampMicrosecond(micros, _) => micros.map(Time::from_micros),
        _ => None,
    }
}

/// A column, seen through a cast that changes no value.
fn column(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Column(column) => Some(&column.name),
        Expr::Cast(cast) => match cast.field.data_type() {
            DataType::Timestamp(TimeUnit::Nanosecond | TimeUnit::Microsecond, _) => column(&cast.expr),
            DataType::Utf8View => column(&cast.expr),
            _ => None,
        },
        _ => None,
    }
}

fn text(expr: &Expr) -> Option<String> {
    Some(expr.as_literal()?.try_as_str()??.to_owned())
}

/// The column and the values of `a = 'x'`, `a IN ('x', 'y')` or `a = 'x' OR a = 'y'`.
fn choices(condition: &Expr) -> Option<(&str, BTreeSet<String>)> {
    match condition {
        Expr::InList(list) if !list.negated => {
            Some((column(&list.expr)?, list.list.iter().map(text).collect::<Option<_>>()?))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
            let pair = |subject, value| Some((column(subject)?, [text(value)?].into()));
            pair(left, right).or_else(|| pair(right, left))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            let ((column, mut values), (other, more)) = (choices(left)?, choices(right)?);
            values.extend(more);
            (column == other).then_some((column, values))
        }
        _ => None,
    }
}

/// The least `code` that meets a comparison, a list, or a choice of those.
fn least_code(condition: &Expr) -> Option<i64> {
    let number = |subject: &Expr, value: &Expr| match value.as_literal()? {
        ScalarValue::Int64(number) if column(subject) == Some("code") => *number,
        _ => None,
    };
    match condition {
        Expr::InList(list) if !list.negated => {
            list.list.iter().map(|value| number(&list.expr, value)).min()?
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Eq | Operator::GtEq => number(left, right),
            Operator::Gt => number(left, right)?.checked_add(1),
            Operator::Or => least_code(left).min(least_code(right)),
            _ => None,
        },
        _ => None,
    }
}
