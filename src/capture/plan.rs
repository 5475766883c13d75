//! The heap scans in a plan, from `EXPLAIN`'s JSON.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;

use crate::query::{name_parts, qualified};
use crate::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ScanKind {
    Bitmap,
    #[value(alias = "sequential")]
    Seq,
}

impl ScanKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bitmap => "bitmap",
            Self::Seq => "sequential",
        }
    }
}

#[derive(Deserialize)]
struct Node {
    #[serde(rename = "Node Type")]
    name: String,
    #[serde(rename = "Schema")]
    schema: Option<String>,
    #[serde(rename = "Relation Name")]
    table: Option<String>,
    #[serde(rename = "Parallel Aware", default)]
    is_parallel: bool,
    #[serde(rename = "Workers Planned")]
    workers: Option<usize>,
    #[serde(rename = "Plan Rows", default)]
    rows: f64,
    #[serde(rename = "Plans", default)]
    children: Vec<Node>,
}

#[derive(Deserialize)]
struct Statement {
    #[serde(rename = "Plan")]
    plan: Node,
}

#[derive(Clone)]
pub struct HeapScan {
    pub kind: ScanKind,
    /// Its position among the plan's tables.
    pub table: usize,
    /// The workers that are planned to share its blocks with the leader.
    pub workers: usize,
    /// The rows that the planner expects of it.
    rows: f64,
}

#[derive(Default)]
pub struct Plan {
    pub scans: Vec<HeapScan>,
    /// The schema and the name of each table that those scan.
    pub tables: Vec<[String; 2]>,
    pub has_workers: bool,
    /// Every node's name, from the top.
    pub nodes: Vec<String>,
}

impl Plan {
    pub fn parse(explained: &str) -> Result<Self> {
        let statements: Vec<Statement> = serde_json::from_str(explained)
            .context("the server gave no plan that can be read; give a simpler SELECT")?;
        let mut plan = Self::default();
        statements.into_iter().for_each(|statement| plan.add(statement.plan, 0));
        Ok(plan)
    }

    fn add(&mut self, node: Node, workers: usize) {
        let workers = node.workers.unwrap_or(workers);
        self.has_workers |= workers > 0;
        let kind = match &*node.name {
            "Seq Scan" => Some(ScanKind::Seq),
            "Bitmap Heap Scan" => Some(ScanKind::Bitmap),
            _ => None,
        };
        if let (Some(kind), Some(schema), Some(table)) = (kind, node.schema, node.table) {
            let name = [schema, table];
            let table = self.tables.iter().position(|it| *it == name).unwrap_or(self.tables.len());
            self.tables.extend((table == self.tables.len()).then_some(name));
            let workers = if node.is_parallel { workers } else { 0 };
            self.scans.push(HeapScan { kind, table, workers, rows: node.rows });
        }
        let prefix = if node.is_parallel { "Parallel " } else { "" };
        self.nodes.push(printable(&format!("{prefix}{}", node.name)));
        node.children.into_iter().for_each(|child| self.add(child, workers));
    }

    pub fn table_name(&self, table: usize) -> String {
        let [schema, name] = &self.tables[table];
        printable(&qualified(schema, name))
    }

    /// The scan to watch, among those of `kind` on the table `named`: the one that is likely to
    /// visit most blocks. `blocks` gives a table's size.
    pub fn choose(
        &self,
        kind: Option<ScanKind>,
        named: Option<&str>,
        blocks: impl Fn(usize) -> u32,
    ) -> Result<&HeapScan> {
        let nodes = self.nodes.iter().unique().join(", ");
        let scans = self.scans.iter().filter(|scan| kind.is_none_or(|kind| kind == scan.kind));
        let parts = named.map(|name| name_parts(name).unwrap_or(vec![name.into()]));
        let is_named =
            |it: &&HeapScan| parts.iter().all(|parts| self.tables[it.table].ends_with(parts));
        let size = |scan: &&HeapScan| match scan.kind {
            ScanKind::Seq => blocks(scan.table),
            ScanKind::Bitmap => {
                blocks(scan.table).min((scan.rows * (scan.workers + 1) as f64) as u32)
            }
        };
        match scans.clone().rev().filter(is_named).max_by_key(size) {
            Some(scan) => Ok(scan),
            None if self.scans.is_empty() => bail!(
                "the query has no heap scan, neither sequential nor bitmap: its plan has only {nodes}; \
                 scan a table, or steer the planner with --set enable_indexscan=off"
            ),
            None if scans.clone().next().is_none() => bail!(
                "only a sequential scan's page can be stepped, and the plan has none: it has {nodes}; \
                 add --set enable_bitmapscan=off, or watch the whole run"
            ),
            None => bail!(
                "the plan has no such scan of {}; give --table one of {}",
                printable(named.unwrap_or_default()),
                scans.map(|scan| self.table_name(scan.table)).unique().take(20).join(", ")
            ),
        }
    }
}
