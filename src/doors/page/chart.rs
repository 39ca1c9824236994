//! Tokens and money by day and client.

use jiff::civil::Date;
use serde::Serialize;

use super::as_person::AsPerson;
use crate::api::methods::ReadUsage;
use crate::api::{Dollars, RpcResult, Since, UsageBy, UsageParams, UsageReport};
use crate::clock::{local_day, now_ms};

const DAYS: usize = 14;
/// Any more could not be told apart by colour.
const NAMED_SERIES: usize = 3;

#[derive(Serialize)]
pub struct Chart {
    days: Vec<String>,
    series: Vec<Series>,
    /// Every client that has a task, for the filter.
    clients: Vec<String>,
}

#[derive(Serialize)]
struct Series {
    /// None stands for all the rest.
    client: Option<String>,
    tokens: Vec<u64>,
    dollars: Vec<Dollars>,
}

pub async fn read(person: &AsPerson) -> RpcResult<Chart> {
    let today = local_day(now_ms()).parse::<Date>().ok();
    let backwards = std::iter::successors(today, |day| day.yesterday().ok());
    let mut days: Vec<_> = backwards.take(DAYS).map(|day| day.to_string()).collect();
    days.reverse();
    let usage = |since: Option<&String>, by, client| {
        person.call::<ReadUsage>(UsageParams { since: since.cloned().map(Since::Text), by, client })
    };
    let names = |report: UsageReport| report.groups.into_iter().filter_map(|group| group.key);
    let daily = |client, report: UsageReport| {
        let on = |day| report.groups.iter().find(|group| group.key.as_ref() == Some(day));
        let spent = days.iter().map(|day| on(day).map(|group| group.sum.usage).unwrap_or_default());
        let (tokens, dollars) = spent.map(|usage| (usage.total(), usage.known_cost().amount)).unzip();
        Series { client, tokens, dollars }
    };
    let since = days.first();
    let mut rest = daily(None, usage(since, UsageBy::Day, None).await?);
    let mut series = Vec::new();
    for client in names(usage(since, UsageBy::Client, None).await?).take(NAMED_SERIES).map(Some) {
        let own = daily(client.clone(), usage(since, UsageBy::Day, client).await?);
        rest.tokens.iter_mut().zip(&own.tokens).for_each(|(rest, own)| *rest = rest.saturating_sub(*own));
        rest.dollars.iter_mut().zip(&own.dollars).for_each(|(rest, own)| *rest = rest.minus(*own));
        series.push(own);
    }
    series.push(rest);
    series.retain(|series| series.tokens.iter().any(|tokens| *tokens > 0));
    let mut clients: Vec<_> = names(usage(None, UsageBy::Client, None).await?).collect();
    clients.sort();
    Ok(Chart { days, series, clients })
}
