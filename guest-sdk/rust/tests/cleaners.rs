//! Text, numbers and dates as pages print them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use silkpen_sdk::clean::{date, date_with, number, number_with, squeeze, trim};
use silkpen_sdk::{Date, DateTime, Decimal, FromMatch, Time, Timestamp};

#[test]
fn spaces_of_any_script_are_trimmed_and_joiners_stay() {
    assert_eq!(trim("\u{feff}\u{3000} a\u{a0}b\u{200b}\u{a0}\n"), "a\u{a0}b");
    assert_eq!(squeeze("\u{3000}丝\u{200b}绸 \u{a0}\n👩\u{200d}🌾 "), "丝绸 👩\u{200d}🌾");
}

#[test]
fn numbers_are_read_as_shops_print_them() {
    let cases = "$1,299.00=1299.00|1.299,00 €=1299.00|1\u{202f}299=1299|1 299,5=1299.5|¥1,299=1299|１，２９９．５元=1299.5|\
        1.2万=12000|3亿=300000000|1.23456万+人=12345.6|2万亿=2000000000000|5千克=5|5千=5000|(12.50)=-12.50|($3)=-3|\
        (12 reviews)=12|−5=-5|-$5=-5|$-5=-5|气温-5℃=-5|Size - 5=5|SKU-5=5|244,820 square kilometres=244820|85 m2=85|\
        1.234=1.234|1,234=1234|0,234=0.234|12,5=12.5|1.234.567=1234567|12,34,567=1234567|1'299.50=1299.50|.5=0.5|\
        Rs.500=500|12,-=12|1.5e-3=0.0015|1.2K=1200|3 million=3000000|5 kg=5|5 kč=5|45%=45|-0.0=0.0|007=7";
    for (text, plain) in cases.split('|').map(|case| case.split_once('=').unwrap()) {
        assert_eq!(number::<Decimal>(text).unwrap().to_string(), plain, "{text}");
    }
    assert_eq!(number_with::<u32>("1.234", ',').unwrap(), 1234);
    assert_eq!(number_with::<f64>("1,234", ',').unwrap(), 1.234);
    assert_eq!(number::<u8>("3.0").unwrap(), 3);
}

#[test]
fn what_would_be_a_guess_is_an_error_that_quotes_the_text() {
    let cases = "10-20|$5 – $9|10 20|4.5 out of 5|1,2,3|1.2.3|1万5|3万五|10多万|1½|1.5M|2w|1.5 200|1e999|NaN|inf|free|";
    for text in cases.split('|') {
        let error = number::<f64>(text).expect_err(text).to_string();
        assert!(error.starts_with(&format!("{text:?} is not a valid f64: ")), "{error}");
    }
    assert!(number::<i32>("1.5").is_err() && number::<u8>("256").is_err() && number::<u8>("-1").is_err());
    assert!(number_with::<f64>("12,5", '.').is_err());
    assert!(number::<u8>(&"价".repeat(1000)).unwrap_err().to_string().len() < 200);
}

#[test]
fn a_blank_match_is_none_unless_text_is_asked_for() {
    assert_eq!(Option::<f64>::from_match("\u{a0}".into()).unwrap(), None);
    assert_eq!(Option::<String>::from_match(String::new()).unwrap().as_deref(), Some(""));
}

#[test]
fn dates_are_read_in_the_forms_that_have_one_meaning() {
    let dates = "2024年1月2日|2024/1/2|2024.01.02|２０２４－０１－０２|发布于 2024 年 1 月 2 日 星期二|Jan 2, 2024|\
        Posted January 2, 2024|2 January 2024|2024-01-02T23:00:00-05:00";
    for text in dates.split('|') {
        assert_eq!(date::<Date>(text).unwrap().to_string(), "2024-01-02", "{text}");
    }
    for text in
        ["2024年1月2日 下午3:04", "2024/1/2 15:04:00", "Jan 2, 2024 at 3:04 p.m.", "时间：2024年01月02日15时04分 来源"]
    {
        assert_eq!(date::<DateTime>(text).unwrap().to_string(), "2024-01-02T15:04:00", "{text}");
    }
    for text in ["2024-01-02T08:00+08:00", "Tue, 02 Jan 2024 00:00:00 GMT", "2024/1/2 08:00:00 +0800"] {
        assert_eq!(date::<Timestamp>(text).unwrap().to_string(), "2024-01-02T00:00:00Z", "{text}");
    }
    assert_eq!(date::<Time>("12:30 AM").unwrap().to_string(), "00:30:00");
    assert_eq!(date_with::<Date>("02/01/2024", "%d/%m/%Y").unwrap().to_string(), "2024-01-02");
    for text in ["1/2/2024", "1/2/24", "2023-02-29", "2024-01-02 - 2024-01-05", "2024/1/234", "3天前", ""] {
        assert!(date::<Date>(text).is_err(), "{text}");
    }
    assert!(date::<Time>("10:00-12:00").is_err() && date::<Time>("2024-01-02").is_err());
    assert!(date::<Timestamp>("2024-01-02 08:00").unwrap_err().to_string().contains("no offset"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_price_printed_in_any_style_is_read_back(
        cents in -1_000_000_000_000_i64..1_000_000_000_000,
        scale in 0..12_u32,
        (group, point) in prop::sample::select(&[(",", '.'), (".", ','), ("\u{a0}", ','), ("'", '.'), ("", ',')][..]),
        (before, after) in prop::sample::select(&[("$", ""), ("", " €"), ("US$ ", " each"), ("￥", "元")][..]),
    ) {
        let cents = cents / 10_i64.pow(scale);
        let digits = (cents.abs() / 100).to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
        let sign = if cents < 0 { "−" } else { "" };
        let text = format!("{sign}{before}{}{point}{:02}{after}", groups.join(group), cents.abs() % 100);
        prop_assert_eq!(number::<Decimal>(&text).unwrap(), Decimal::new(cents, 2));
        prop_assert_eq!(number_with::<Decimal>(&text, point).unwrap(), Decimal::new(cents, 2));
        let range = format!("{text} ~ {text}");
        prop_assert!(number::<Decimal>(&range).is_err());
    }

    #[test]
    fn the_types_agree_on_any_text_and_none_panics(text in "[0-9.,' e()万千年月:km２−丝-]{0,12}") {
        if let Ok(exact) = number::<Decimal>(&text) {
            prop_assert_eq!(number::<f64>(&text).unwrap(), exact.to_string().parse::<f64>().unwrap());
        }
        if let Ok(moment) = date::<DateTime>(&text) {
            prop_assert_eq!(date::<Date>(&text).unwrap(), moment.date());
        }
    }
}
