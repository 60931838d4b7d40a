//! One suite of behaviours for every SDK. Each takes the name of the `suite` spider or of one of its ports.

mod crawling;
mod keeping;
mod reading;

use serde_json::Value;

use crate::support::{Project, Site, once};

macro_rules! in_each_language {
    ($($module:ident::$behaviour:ident,)*) => {
        in_each_language!(rust "suite" $($module $behaviour)*);
        in_each_language!(python "suite_py" $($module $behaviour)*);
        in_each_language!(js "suite_js" $($module $behaviour)*);
    };
    ($language:ident $component:literal $($module:ident $behaviour:ident)*) => {
        mod $language {
            $(#[test]
            fn $behaviour() {
                super::$module::$behaviour($component);
            })*
        }
    };
}

in_each_language! {
    reading::bad_settings_and_queries_are_named_at_load,
    reading::a_page_tells_its_facts,
    reading::each_kind_of_query_finds_its_matches,
    reading::cleaners_read_scraped_text,
    reading::each_type_of_field_reaches_the_output_exactly,
    reading::settings_decide_columns_and_an_undeclared_one_is_refused,
    crawling::steps_pass_on_settings_and_state,
    crawling::each_request_option_and_prepare_reach_the_site,
    crawling::requests_go_by_priority_and_wait_for_their_time,
    crawling::a_form_is_filled_in_and_sent,
    crawling::sessions_keep_their_own_cookies,
    crawling::an_expired_session_logs_in_and_a_ban_page_is_tried_again,
    crawling::a_failure_callback_hears_why_with_the_requests_state,
    crawling::a_sitemap_callback_chooses_by_lastmod,
    keeping::state_loses_no_update_and_lasts_across_runs,
    keeping::redis_commands_reach_a_named_connection,
    keeping::source_rows_become_items_and_requests,
    keeping::logs_have_channels_and_a_run_has_an_id_and_a_clock,
    keeping::an_error_fails_only_its_page_and_drops_its_effects,
}

/// A project with the spider `s`.
fn project(component: &str, does: &str, site: &Site, config: &str) -> Project {
    let project = Project::new();
    project.spider("s", component, &site.url, &format!("settings.does = '{does}'\n{config}"));
    project
}

/// The values of the `Got` items so far.
fn told(project: &Project) -> Vec<Value> {
    project.items("out/s.jsonl").iter().filter_map(|item| item.get("value").cloned()).collect()
}

/// What the spider tells in one run that ends well.
#[track_caller]
fn crawl(component: &str, does: &str, site: &Site, config: &str) -> Vec<Value> {
    let project = project(component, does, site, config);
    once(&project).exits(0);
    told(&project)
}

/// Takes an error message out of what the spider told, since each language words it differently.
#[track_caller]
fn take_error(told: &mut Value, key: &str, words: &str) {
    let message = told.as_object_mut().unwrap().remove(key).unwrap_or_default();
    assert!(message.as_str().is_some_and(|message| message.contains(words)), "`{words}` is not in {message}");
}
