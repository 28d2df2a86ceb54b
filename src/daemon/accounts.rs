//! What belongs to an account and not to a job: known limits, what is left of its quota, today's
//! spending, and calls in flight.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use chrono::{Days, Local, NaiveDate, NaiveTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::inbox::Inbox;
use crate::agent::{self, Profile};
use crate::engine::DailySpending;
use crate::engine::JobUid;
use crate::engine::{Agent, AgentId, Call, Quota, Time, Unavailability};
use crate::locked;
use crate::store::env::Env;
use crate::store::files;

/// After this long a login's token may need a refresh, and two calls that race for it log each
/// other out.
const COLD: TimeDelta = TimeDelta::minutes(30);
const HEAD_START: TimeDelta = TimeDelta::seconds(10);
/// The user may be using the account too, so what was known is asked for again after this long.
const QUOTA_HOLDS: TimeDelta = TimeDelta::minutes(5);

pub struct Accounts {
    path: PathBuf,
    state: Mutex<AccountBook>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AccountBook {
    /// By account, or by account and model.
    out: BTreeMap<String, Unavailability>,
    quota: BTreeMap<String, Quota>,
    /// When each account's was last heard, unless a call has used some since.
    #[serde(skip)]
    quota_heard: BTreeMap<String, Time>,
    /// Held while an account is asked, since that can refresh its token.
    #[serde(skip)]
    asking: BTreeMap<String, Arc<Mutex<()>>>,
    day: NaiveDate,
    /// By account and agent.
    spent: BTreeMap<String, DailySpending>,
    #[serde(skip)]
    flying: BTreeMap<String, usize>,
    /// For each login: when its last call began, and until when that call goes alone.
    #[serde(skip)]
    warm: BTreeMap<String, (Time, Time)>,
    #[serde(skip)]
    waiting: BTreeMap<JobUid, Inbox>,
}

pub struct CallRequest<'a> {
    /// With the model that it will run, where that is known.
    pub agent: &'a Agent,
    pub account: &'a str,
    pub by_login: bool,
    pub max_calls: usize,
    pub max_vendor_calls: usize,
    /// The job's uid and inbox, to be woken when a slot is free.
    pub job: (&'a JobUid, &'a Inbox),
}

pub enum Admission {
    Go(Slot),
    Later,
    Out(Unavailability),
}

/// A call's place among those in flight.
pub struct Slot {
    accounts: Arc<Accounts>,
    cli: String,
    account: String,
}

impl Accounts {
    pub fn load(path: PathBuf) -> Self {
        Self {
            state: Mutex::new(files::read_json(&path).unwrap_or_default()),
            path,
        }
    }

    /// Decides and counts in one step, so that parallel calls cannot overshoot a budget.
    pub fn admit(self: &Arc<Self>, application: &CallRequest, now: Time) -> Admission {
        let CallRequest { agent, account, .. } = *application;
        let mut state = locked(&self.state);
        let today = now.with_timezone(&Local).date_naive();
        if state.day != today {
            (state.day, state.spent) = (today, BTreeMap::new());
        }
        state
            .out
            .retain(|_, out| out.until.is_some_and(|until| until > now));
        let model = agent.options.model.as_deref();
        let of_model = state.out.get(&model_key(account, model));
        if let Some(out) = state.out.get(account).or(of_model) {
            return Admission::Out(Unavailability {
                since: now,
                ..out.clone()
            });
        }
        let quota = state.quota.get(account);
        if let Some(out) = quota.and_then(|quota| quota.keeps_out(agent, now)) {
            return Admission::Out(out);
        }
        let spent = state
            .spent
            .get(&spending_key(account, &agent.id))
            .copied()
            .unwrap_or_default();
        if let Some(out) = spent.keeps_out(agent, now, next_midnight(now)) {
            return Admission::Out(out);
        }
        let full = state.flying.values().sum::<usize>() >= application.max_calls
            || state
                .flying
                .get(&agent.cli)
                .is_some_and(|calls| *calls >= application.max_vendor_calls);
        let warm = state.warm.get(account).copied();
        if full || warm.is_some_and(|(_, alone_until)| now < alone_until) {
            state
                .waiting
                .insert(application.job.0.clone(), application.job.1.clone());
            return Admission::Later;
        }
        if application.by_login {
            let cold = warm.is_none_or(|(last, _)| now - last > COLD);
            state.warm.insert(
                account.into(),
                (now, if cold { now + HEAD_START } else { now }),
            );
        }
        state
            .spent
            .entry(spending_key(account, &agent.id))
            .or_default()
            .add_request();
        if agent.options.daily_budget_requests.is_some() {
            self.save(&state);
        }
        Admission::Go(self.occupy(&mut state, &agent.cli, account))
    }

    /// A slot for a call that is running already.
    pub fn adopt(self: &Arc<Self>, cli: &str) -> Slot {
        self.occupy(&mut locked(&self.state), cli, "")
    }

    fn occupy(self: &Arc<Self>, state: &mut AccountBook, cli: &str, account: &str) -> Slot {
        *state.flying.entry(cli.into()).or_default() += 1;
        Slot {
            accounts: self.clone(),
            cli: cli.into(),
            account: account.into(),
        }
    }

    /// What is known of the account that this agent runs on, after asking it if that is due.
    pub fn quota_of(&self, agent: &Agent, profile: &Profile, env: &Env) -> Option<Quota> {
        let vendor = agent::vendor(&agent.cli).ok()?;
        let account = agent::account(agent, profile, env);
        self.learn_quota(&account, || vendor.quota_left(agent, profile, env));
        self.quota(&account)
    }

    pub fn quota(&self, account: &str) -> Option<Quota> {
        locked(&self.state).quota.get(account).cloned()
    }

    /// Calls `ask`, which may take seconds, unless what is known still holds.
    fn learn_quota(&self, account: &str, ask: impl FnOnce() -> Option<Quota>) {
        let asking = Arc::clone(
            locked(&self.state)
                .asking
                .entry(account.into())
                .or_default(),
        );
        let _turn = locked(&asking);
        let heard = locked(&self.state).quota_heard.get(account).copied();
        if heard.is_some_and(|at| Utc::now() - at < QUOTA_HOLDS) {
            return;
        }
        if let Some(quota) = ask() {
            locked(&self.state).hear_quota(account, quota, Utc::now());
        }
    }

    /// Takes in what a finished call cost and told. `out` is where its agent stands after it.
    pub fn settle(&self, account: &str, call: &Call, out: Option<Unavailability>) {
        let (cost, quota) = (call.usage().cost_usd, &call.usage().quota);
        let failure = call.failure();
        let out = out.filter(|out| out.until.is_some() && !out.why.is_by_choice());
        let out = out.filter(|_| failure.is_some());
        let mut state = locked(&self.state);
        match quota {
            Some(quota) => state.hear_quota(account, quota.clone(), Utc::now()),
            None => _ = state.quota_heard.remove(account),
        }
        if cost.is_none() && out.is_none() && quota.is_none() {
            return;
        }
        let spent = state
            .spent
            .entry(spending_key(account, &call.order().agent));
        spent.or_default().add_cost(cost.unwrap_or(0.0));
        let limited = if failure.is_some_and(|failure| failure.one_model) {
            model_key(account, call.sent().model.as_deref())
        } else {
            account.into()
        };
        state.out.extend(out.map(|out| (limited, out)));
        self.save(&state);
    }

    /// The user says that a limit no longer holds.
    pub fn forget_limit(&self, account: &str, model: Option<&str>) {
        let mut state = locked(&self.state);
        let keys = [account.into(), model_key(account, model)];
        state.out.retain(|limited, _| !keys.contains(limited));
        self.save(&state);
    }

    /// Has every account asked again. What is known stays until then, since a call on a guess could
    /// be billed.
    pub fn doubt_quotas(&self) {
        locked(&self.state).quota_heard.clear();
    }

    fn save(&self, state: &AccountBook) {
        if let Err(error) = files::write_json(&self.path, state) {
            tracing::warn!(%error, "cannot save today's spending");
        }
    }
}

impl AccountBook {
    fn hear_quota(&mut self, account: &str, quota: Quota, now: Time) {
        let known = self.quota.entry(account.into()).or_default();
        known.update(quota, now);
        self.quota_heard.insert(account.into(), now);
    }
}

/// When the budgets start again. Where a change of the clocks skips midnight, it is in an hour.
fn next_midnight(now: Time) -> Time {
    let tomorrow = now.with_timezone(&Local).date_naive() + Days::new(1);
    let midnight = tomorrow.and_time(NaiveTime::MIN).and_local_timezone(Local);
    midnight
        .earliest()
        .map_or(now + TimeDelta::hours(1), |it| it.to_utc())
}

fn spending_key(account: &str, agent: &AgentId) -> String {
    format!("{account}/{agent}")
}

fn model_key(account: &str, model: Option<&str>) -> String {
    format!("{account}:{}", model.unwrap_or_default())
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = locked(&self.accounts.state);
        state
            .flying
            .entry(self.cli.clone())
            .and_modify(|calls| *calls -= 1);
        state
            .warm
            .entry(self.account.clone())
            .and_modify(|(last, alone_until)| *alone_until = *last);
        std::mem::take(&mut state.waiting)
            .values()
            .for_each(Inbox::wake);
    }
}
