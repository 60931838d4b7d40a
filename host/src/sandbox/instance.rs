//! Gives a call an instance: a fresh one, or one that an earlier call of a `reusable` spider left in good order.

use std::time::Duration;

use send_wrapper::SendWrapper;
use tokio::sync::OwnedSemaphorePermit;
use wasmtime::{PoolConcurrencyLimitError, Result, Store, UpdateDeadline};

use super::Plugin;
use super::call::Call;
use super::limiter::{Limiter, OutOfMemory};
use super::wasi::Wasi;
use super::wit::exports::silkpen::spider::handler::Guest;
use super::wit::{Spider, SpiderPre};

/// What a store holds. The call is there only while the spider's code runs.
pub struct Tenant {
    /// A page's tree stays on one thread, while a spare instance goes to whichever is next.
    call: Option<SendWrapper<Call>>,
    limiter: Limiter,
}

impl Tenant {
    pub fn call(&mut self) -> &mut Call {
        self.call.as_mut().expect("a spider runs only within a call")
    }
}

/// An instance between two calls.
pub struct Spare {
    store: Store<Tenant>,
    spider: Spider,
    wasi: Option<Box<Wasi>>,
    calls: u32,
    _place: OwnedSemaphorePermit,
}

/// The outer error is a trap, and the inner one is the spider's own.
pub type Returned<T> = Result<std::result::Result<T, String>>;

impl Plugin {
    pub(super) fn inhabit<T>(
        &self,
        code: &SpiderPre<Tenant>,
        mut call: Call,
        export: &mut impl FnMut(&Guest, &mut Store<Tenant>) -> Returned<T>,
    ) -> (Call, Returned<T>) {
        let spare = if self.reuses() { self.spares.lock().pop() } else { None };
        let (mut store, spider, calls) = match spare {
            Some(Spare { mut store, spider, wasi, calls, .. }) => {
                store.data_mut().call = Some(SendWrapper::new(Call { wasi, ..call }));
                store.set_epoch_deadline(1);
                (store, Ok(spider), calls + 1)
            }
            None => {
                let mut store = self.new_store(code, call);
                let spider = self.instantiate(code, &mut store);
                (store, spider, 1)
            }
        };
        let ran = spider.and_then(|spider| Ok((export(spider.silkpen_spider_handler(), &mut store)?, spider)));
        call = store.data_mut().call.take().expect("nothing else takes it").take();
        let (printed, wasi) = (call.log_printed(true), call.wasi.take());

        match ran.and_then(|ran| printed.map(|()| ran)) {
            Ok((Ok(value), spider)) => {
                let limits = &self.config.limits;
                let is_fit = self.reuses() && calls < limits.reuse && store.data().limiter.used <= limits.memory / 2;
                if is_fit && let Some(_place) = self.code.sandbox.spare_place() {
                    self.spares.lock().push(Spare { store, spider, wasi, calls, _place });
                }
                (call, Ok(Ok(value)))
            }
            // What earlier calls left behind is not this page's fault.
            Err(error) if calls > 1 && error.is::<OutOfMemory>() => {
                drop(store);
                self.spares.lock().clear();
                call.restart();
                self.inhabit(code, call, export)
            }
            failed => (call, failed.map(|(returned, _)| returned)),
        }
    }

    /// A fixture's result must not depend on the calls before it.
    fn reuses(&self) -> bool {
        self.description.reusable && !self.is_frozen()
    }

    fn new_store(&self, code: &SpiderPre<Tenant>, call: Call) -> Store<Tenant> {
        let tenant = Tenant { call: Some(SendWrapper::new(call)), limiter: Limiter::new(self.config.limits.memory) };
        let mut store = Store::new(code.engine(), tenant);
        store.limiter(|tenant| &mut tenant.limiter);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let call = store.data_mut().call();
            call.allowance.check()?;
            call.log_printed(false)?;
            Ok(UpdateDeadline::Continue(1))
        });
        store
    }

    fn instantiate(&self, code: &SpiderPre<Tenant>, store: &mut Store<Tenant>) -> Result<Spider> {
        loop {
            match code.instantiate(&mut *store) {
                // Other spiders' calls fill the pool for now.
                Err(error)
                    if error.is::<PoolConcurrencyLimitError>() && store.data_mut().call().allowance.check().is_ok() =>
                {
                    store.data_mut().limiter.used = 0;
                    std::thread::sleep(Duration::from_millis(5));
                }
                spider => return spider,
            }
        }
    }
}
