//! What a model request costs.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::api::{Cost, Dollars, RpcResult, Usage, bad_params};

/// DeepSeek's price list of 2026-10-17, in thousandths of a dollar: cached input, input and output.
const LISTED: [(&str, [u64; 3]); 3] =
    [("deepseek-flash", FLASH), ("deepseek-v4-flash", FLASH), ("deepseek-v4-pro", [22, 660, 1980])];
const FLASH: [u64; 3] = [3, 150, 600];
/// China's public holidays, from the first day to the last, as the `holidays` package for Python lists them.
/// They have no peak hours.
const HOLIDAYS: [[&str; 2]; 7] = [
    ["2027-01-01", "2027-01-01"],
    ["2027-02-05", "2027-02-12"],
    ["2027-04-05", "2027-04-05"],
    ["2027-05-01", "2027-05-05"],
    ["2027-06-09", "2027-06-09"],
    ["2027-09-15", "2027-09-15"],
    ["2027-10-01", "2027-10-07"],
];
/// From Monday to Friday, in UTC.
const PEAK_HOURS: [Range<i64>; 2] = [1..4, 6..10];
const HOUR_MS: i64 = 3_600_000;

/// For a million tokens.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Price {
    input: Dollars,
    /// As `input`, if it is left out.
    cached_input: Option<Dollars>,
    output: Dollars,
    #[serde(default)]
    doubles_at_peak: bool,
}

/// The configured prices, by model. Each takes the place of a listed one for the same model.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    fn of(&self, model: &str) -> Option<Price> {
        self.0.get(model).cloned().or_else(|| {
            let (_, amounts) = LISTED.iter().find(|(listed, _)| *listed == model)?;
            let [cached, input, output] = amounts.map(Dollars::thousandths);
            Some(Price { input, cached_input: Some(cached), output, doubles_at_peak: true })
        })
    }

    /// `time` is in epoch milliseconds.
    pub fn cost(&self, model: &str, usage: &Usage, time: i64) -> Option<Cost> {
        let Price { input, cached_input, output, doubles_at_peak } = self.of(model)?;
        // A total alone does not say which tokens were the dear ones.
        usage.input_tokens.or(usage.output_tokens)?;
        let parts = [
            (input, usage.input_tokens),
            (input, usage.cache_write_tokens),
            (cached_input.unwrap_or(input), usage.cache_read_tokens),
            (output, usage.output_tokens),
        ];
        let amounts = parts.map(|(price, tokens)| price.for_tokens(tokens.unwrap_or(0)));
        let amount = amounts.into_iter().fold(Dollars::default(), Dollars::plus);
        Some(Cost {
            amount: amount.times(if doubles_at_peak && is_peak(time) { 2 } else { 1 }),
            ..Cost::default()
        })
    }

    /// A limit on money could not be kept for a model without a price.
    pub fn check_is_known(&self, model: Option<&str>) -> RpcResult<()> {
        if model.is_some_and(|model| self.of(model).is_some()) {
            return Ok(());
        }
        let model = model.map_or("DSH's model".into(), |model| format!("the model \"{model}\""));
        Err(bad_params(format!(
            "this task has a limit on its cost, and {model} has no price; add one to `prices` in the \
             plugin's configuration, or use `maxTokens`"
        )))
    }
}

fn is_peak(time: i64) -> bool {
    let hours = time.div_euclid(HOUR_MS);
    // The epoch began on a Thursday.
    let days_since_monday = (hours.div_euclid(24) + 3).rem_euclid(7);
    days_since_monday < 5
        && PEAK_HOURS.iter().any(|peak| peak.contains(&hours.rem_euclid(24)))
        && !is_a_holiday(time)
}

/// In the peak hours, the date in China is that of UTC.
fn is_a_holiday(time: i64) -> bool {
    let moment = crate::clock::iso(time);
    let day = moment.split('T').next().unwrap_or_default();
    HOLIDAYS.iter().any(|[first, last]| (*first..=*last).contains(&day))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::clock::parse_moment;

    fn dollars(prices: &Prices, model: &str, moment: &str) -> Option<f64> {
        let usage =
            json!({"inputTokens": 1_000_000, "cacheReadTokens": 1_000_000, "outputTokens": 1_000_000});
        let cost = prices.cost(model, &serde_json::from_value(usage).unwrap(), parse_moment(moment).unwrap());
        cost.map(|cost| cost.amount.into())
    }

    #[test]
    fn prices_double_in_the_peak_hours_of_weekdays() {
        // 2027-01-08 is a Friday.
        for (moment, expected) in [
            ("2027-01-08T00:59:59.999Z", 0.753),
            ("2027-01-08T01:00:00Z", 1.506),
            ("2027-01-08T04:00:00Z", 0.753),
            ("2027-01-08T09:59:59Z", 1.506),
            ("2027-01-08T10:00:00Z", 0.753),
            ("2027-01-02T02:00:00Z", 0.753),
            ("2027-01-03T07:00:00Z", 0.753),
            ("2027-01-04T06:00:00Z", 1.506),
            ("2027-01-01T02:00:00Z", 0.753),
            ("2027-02-12T09:00:00Z", 0.753),
            ("2027-02-15T01:00:00Z", 1.506),
        ] {
            assert_eq!(dollars(&Prices::default(), "deepseek-flash", moment), Some(expected), "{moment}");
        }
    }

    #[test]
    fn a_configured_price_replaces_the_listed_one() {
        let configured =
            serde_json::from_value(json!({"deepseek-flash": {"input": 1, "output": 2.5}})).unwrap();
        let of = |model| dollars(&configured, model, "2027-01-08T02:00:00Z");
        let models = ["deepseek-flash", "deepseek-v4-flash", "deepseek-v4-pro", "other"];
        assert_eq!(models.map(of), [Some(4.5), Some(1.506), Some(5.324), None]);
    }
}
