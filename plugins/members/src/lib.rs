//! Crawls pages behind a login. It logs in only when the site asks, so a restart doesn't log in again.

use silkpen_sdk::prelude::*;

const LOGIN_FORM: &str = "form#login";

#[derive(Deserialize)]
struct Members {
    user: String,
    password: String,
}

#[derive(Item)]
struct Stock {
    #[item(key)]
    name: String,
    metres: u32,
}

#[spider]
impl Members {
    fn parse(&self, page: &Page) -> Result<()> {
        if page.find(LOGIN_FORM)?.is_some() {
            // The form is fetched anew, because other pages that bounced here may have replaced its token.
            return page.session_expired(Request::get("/login"), Self::log_in);
        }
        match page.first(".metres")? {
            Some(metres) => emit(Stock { name: page.first("h1")?, metres }),
            None => page.follow_all(".stock a", Self::parse),
        }
    }

    fn log_in(&self, page: &Page) -> Result<()> {
        Request::submit(page, LOGIN_FORM)
            .field("user", &self.user)
            .field("password", &self.password)
            .queue(Self::welcome)
    }

    fn welcome(&self, page: &Page) -> Result<()> {
        ensure!(page.find(LOGIN_FORM)?.is_none(), "the site refused the password of {}", self.user);
        page.logged_in();
        Ok(())
    }
}
