//! Amounts of money. They are counted in whole units, so that a sum does not depend on its order.

use std::borrow::Cow;
use std::fmt::{Display, Formatter, Result};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::is_default;

/// The cheapest token costs three billionths of a dollar.
const UNITS_IN_A_DOLLAR: f64 = 1e12;
const MOST_DOLLARS: f64 = u64::MAX as f64 / UNITS_IN_A_DOLLAR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Dollars(u64);

/// An amount above zero, as a limit must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Dollars")]
#[schemars(inline, description = "")]
pub struct CostLimit(pub Dollars);

/// An estimate, from each model request's time, model and tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    pub amount: Dollars,
    pub currency: Currency,
    /// The tokens that `amount` leaves out, because no price was known for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unpriced_tokens: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Currency {
    #[default]
    #[serde(rename = "USD")]
    Usd,
}

impl Dollars {
    pub const fn thousandths(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// What `tokens` cost, if this is the price of a million.
    pub fn for_tokens(self, tokens: u64) -> Self {
        Self((u128::from(self.0) * u128::from(tokens) / 1_000_000).try_into().unwrap_or(u64::MAX))
    }

    pub fn times(self, factor: u8) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(dollars: f64) -> std::result::Result<Self, Self::Error> {
        let is_an_amount = (0.0..=MOST_DOLLARS).contains(&dollars);
        let amount = is_an_amount.then(|| Self((dollars * UNITS_IN_A_DOLLAR).round() as u64));
        amount.ok_or("expected an amount of US dollars, such as 0.5")
    }
}

impl From<Dollars> for f64 {
    fn from(Dollars(units): Dollars) -> Self {
        units as f64 / UNITS_IN_A_DOLLAR
    }
}

impl TryFrom<Dollars> for CostLimit {
    type Error = &'static str;

    fn try_from(amount: Dollars) -> std::result::Result<Self, Self::Error> {
        (amount.0 > 0).then_some(Self(amount)).ok_or("expected an amount of US dollars above 0, such as 0.5")
    }
}

impl FromStr for CostLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Dollars::try_from(text.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN))?.try_into()
    }
}

impl JsonSchema for Dollars {
    fn schema_name() -> Cow<'static, str> {
        "Dollars".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "number"})
    }
}

/// In cents, or with two digits that are not zero if it is less than ten of them.
impl Display for Dollars {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let dollars = f64::from(*self);
        let digits = if self.0 == 0 { 2 } else { (1.0 - dollars.log10().floor()).max(2.0) as usize };
        // Formatting alone would take a half to the even digit, where the page's JavaScript takes it up.
        let scale = 10_f64.powi(digits as i32);
        write!(out, "${:.digits$}", (dollars * scale).round() / scale)
    }
}

impl Display for CostLimit {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, "${}", f64::from(self.0))
    }
}

impl Cost {
    /// As `~$0.012`, or `~$0.012+` if tokens are left out, for a column.
    pub fn in_a_word(&self) -> String {
        format!("~{}{}", self.amount, if self.unpriced_tokens > 0 { "+" } else { "" })
    }
}

impl Display for Cost {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        write!(out, "about {}", self.amount)?;
        if self.unpriced_tokens > 0 {
            write!(out, ", and {} tokens that have no price", self.unpriced_tokens)?;
        }
        Ok(())
    }
}

#[test]
fn an_amount_is_shown_with_the_digits_that_matter() {
    let cases: Vec<(Dollars, u64, String)> =
        serde_json::from_str(include_str!("../../__test__/twins/money.json")).unwrap();
    for (amount, unpriced_tokens, shown) in cases {
        assert_eq!(Cost { amount, unpriced_tokens, ..Cost::default() }.in_a_word(), shown);
    }
}

#[test]
fn a_limit_is_an_amount_above_zero() {
    assert!(["0", "-1", "nan", "inf", "cheap"].iter().all(|text| text.parse::<CostLimit>().is_err()));
    assert_eq!("$0.5".parse::<CostLimit>().unwrap().0, Dollars::thousandths(500));
}
