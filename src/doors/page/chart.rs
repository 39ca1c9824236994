//! Tokens and money by day and client.

use std::cmp::Reverse;

use jiff::civil::Date;
use serde::Serialize;

use super::as_person::AsPerson;
use crate::api::methods::ReadUsage;
use crate::api::{Dollars, RpcResult, Since, Usage, UsageBy, UsageParams, UsageReport};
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
    /// The tokens that `dollars` leaves out.
    unpriced: Vec<u64>,
}

/// The clients that have spent the most get a series of their own: the most money, or else the most tokens.
pub async fn read(person: &AsPerson, in_money: bool) -> RpcResult<Chart> {
    let today = local_day(now_ms()).parse::<Date>().ok();
    let backwards = std::iter::successors(today, |day| day.yesterday().ok());
    let mut days: Vec<_> = backwards.take(DAYS).map(|day| day.to_string()).collect();
    days.reverse();
    let usage = |since: Option<&String>, by, client| {
        person.call::<ReadUsage>(UsageParams { since: since.cloned().map(Since::Text), by, client })
    };
    let daily = |client, report: UsageReport| {
        let on = |day| report.groups.iter().find(|group| group.key.as_ref() == Some(day));
        let spent: Vec<_> =
            days.iter().map(|day| on(day).map(|group| group.sum.usage).unwrap_or_default()).collect();
        Series {
            client,
            tokens: spent.iter().map(Usage::total).collect(),
            dollars: spent.iter().map(|usage| usage.known_cost().amount).collect(),
            unpriced: spent.iter().map(|usage| usage.known_cost().unpriced_tokens).collect(),
        }
    };
    let since = days.first();
    let mut by_client = usage(since, UsageBy::Client, None).await?;
    if in_money {
        by_client.groups.sort_by_key(|group| Reverse(group.sum.usage.known_cost().amount));
    }
    let mut rest = daily(None, usage(since, UsageBy::Day, None).await?);
    let mut series = Vec::new();
    for client in names(by_client).take(NAMED_SERIES).map(Some) {
        let own = daily(client.clone(), usage(since, UsageBy::Day, client).await?);
        rest.take_away(&own);
        series.push(own);
    }
    series.push(rest);
    series.retain(|series| series.tokens.iter().any(|tokens| *tokens > 0));
    let mut clients: Vec<_> = names(usage(None, UsageBy::Client, None).await?).collect();
    clients.sort();
    Ok(Chart { days, series, clients })
}

fn names(report: UsageReport) -> impl Iterator<Item = String> {
    report.groups.into_iter().filter_map(|group| group.key)
}

impl Series {
    fn take_away(&mut self, part: &Self) {
        for day in 0..self.tokens.len() {
            self.tokens[day] = self.tokens[day].saturating_sub(part.tokens[day]);
            self.dollars[day] = self.dollars[day].minus(part.dollars[day]);
            self.unpriced[day] = self.unpriced[day].saturating_sub(part.unpriced[day]);
        }
    }
}
