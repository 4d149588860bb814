//! The engine's terms in those of the HTTP API, whose crate does not depend on DataFusion.

use kinquest_sql::{ColumnInfo, Example, Format, TableInfo, cookbook, schema};
use kinquest_web::{SqlColumn, SqlExample, SqlFormat, SqlReference, SqlTable};

pub fn format_for_server(format: Format) -> SqlFormat {
    match format {
        Format::Table => SqlFormat::Table,
        Format::Wide => SqlFormat::Wide,
        Format::Csv => SqlFormat::Csv,
        Format::Json => SqlFormat::Json,
        Format::Yaml => SqlFormat::Yaml,
    }
}

pub fn format_for_engine(format: SqlFormat) -> Format {
    match format {
        SqlFormat::Table => Format::Table,
        SqlFormat::Wide => Format::Wide,
        SqlFormat::Csv => Format::Csv,
        SqlFormat::Json => Format::Json,
        SqlFormat::Yaml => Format::Yaml,
    }
}

pub fn reference() -> SqlReference {
    let column =
        |ColumnInfo { name, data_type, description }| SqlColumn { name, r#type: data_type, description };
    let table = |TableInfo { name, description, columns }| SqlTable {
        name,
        description,
        columns: columns.into_iter().map(column).collect(),
    };
    let example = |Example { title, description, sql }| SqlExample { title, description, sql };
    SqlReference {
        tables: schema().into_iter().map(table).collect(),
        examples: cookbook().into_iter().map(example).collect(),
    }
}
