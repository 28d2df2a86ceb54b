//! What belongs to an account and not to a job: known limits, what is left of its quota, today's
//! spending, and calls in flight.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use chrono::{Days, Local, NaiveDate, NaiveTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::inbox::Inbox;
use crate::agent::{self, Profile};
use crate::engine::{Agent, AgentId, Call, DailySpending, JobUid, Quota, Time, Unavailability};
use crate::locked;
use crate::store::env::Env;
use crate::store::files;

/// The idle time after which a login's token may need a refresh. Two calls that race to refresh it
/// log each other out.
const COLD: TimeDelta = TimeDelta::minutes(30);
const HEAD_START: TimeDelta = TimeDelta::seconds(10);
/// How long a known quota counts as current. It expires, since the user may be using the account
/// too.
const QUOTA_HOLDS: TimeDelta = TimeDelta::minutes(5);

/// The limits, quota, spending and running calls of each account, shared by all jobs.
pub struct Accounts {
    path: PathBuf,
    state: Mutex<AccountBook>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AccountBook {
    /// The known limits, by account, or by account and model.
    out: BTreeMap<String, Unavailability>,
    quota: BTreeMap<String, Quota>,
    /// When each account's quota was last reported. Removed once a call has used some quota since.
    #[serde(skip)]
    quota_heard: BTreeMap<String, Time>,
    /// A lock for each account, held while its quota is asked for, since that can refresh its
    /// token.
    #[serde(skip)]
    asking: BTreeMap<String, Arc<Mutex<()>>>,
    day: NaiveDate,
    /// Today's spending, by account and agent.
    spent: BTreeMap<String, DailySpending>,
    #[serde(skip)]
    flying: BTreeMap<String, usize>,
    /// For each login: when its last call began, and until when no other call may start.
    #[serde(skip)]
    warm: BTreeMap<String, (Time, Time)>,
    #[serde(skip)]
    waiting: BTreeMap<JobUid, Inbox>,
}

/// A job's request to start a call on an account.
pub struct CallRequest<'a> {
    /// The agent, with the model that it will run if that is known.
    pub agent: &'a Agent,
    pub account: &'a str,
    pub by_login: bool,
    pub max_calls: usize,
    pub max_vendor_calls: usize,
    /// The job's uid and inbox, to be woken when a slot is free.
    pub job: (&'a JobUid, &'a Inbox),
}

/// Whether a call may start now, must wait for a slot, or is refused by a limit.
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

    /// Decides whether a call may start, and counts it if so. That is one step, so that parallel
    /// calls cannot overshoot a budget.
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

    /// Returns the quota of the account that this agent runs on. Asks the vendor first if that is
    /// due.
    pub fn quota_of(&self, agent: &Agent, profile: &Profile, env: &Env) -> Option<Quota> {
        let vendor = agent::vendor(&agent.cli).ok()?;
        let account = agent::account(agent, profile, env);
        self.learn_quota(&account, || vendor.quota_left(agent, profile, env));
        self.quota(&account)
    }

    pub fn quota(&self, account: &str) -> Option<Quota> {
        locked(&self.state).quota.get(account).cloned()
    }

    /// Updates the account's quota by calling `ask`, unless the known quota is still current. `ask`
    /// may take seconds.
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

    /// Records a finished call's cost, and the quota that it reported. `out` says why its agent is
    /// unavailable after the call, if it is.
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

    /// Forgets a limit that the user says no longer applies.
    pub fn forget_limit(&self, account: &str, model: Option<&str>) {
        let mut state = locked(&self.state);
        let keys = [account.into(), model_key(account, model)];
        state.out.retain(|limited, _| !keys.contains(limited));
        self.save(&state);
    }

    /// Marks every quota as due to be asked for again. The known values stay until then, since a
    /// call made on a guess could be billed.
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

/// Returns the next local midnight, when the daily budgets reset. If a change of the clocks skips
/// midnight, returns an hour from now.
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
