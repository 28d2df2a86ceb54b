//! Who can write to the repository, and whose account `gh` uses. Each is asked once.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::failure::has_status;
use super::repository::Repository;
use crate::engine::Authority;

const VIEWER: &str = include_str!("queries/viewer.graphql");

#[derive(Default)]
pub struct People {
    /// Each account's permission. `None` if GitHub does not tell this user.
    permissions: RefCell<BTreeMap<String, Option<String>>>,
    viewer: OnceCell<String>,
}

impl People {
    pub fn can_write(
        &self,
        repository: &Repository,
        login: &str,
        association: Option<&str>,
    ) -> Result<bool> {
        let known = self.permissions.borrow().get(login).cloned();
        let permission = known.map_or_else(|| permission(repository, login), Ok)?;
        self.permissions
            .borrow_mut()
            .insert(login.into(), permission.clone());
        Ok(Authority {
            permission: permission.as_deref(),
            association,
        }
        .can_write())
    }

    pub fn viewer(&self, repository: &Repository) -> Result<&str> {
        if let Some(login) = self.viewer.get() {
            return Ok(login);
        }
        let login = repository.query(VIEWER, json!({}), "/data/viewer/login");
        let login = login.context("cannot tell whose account gh uses")?;
        Ok(self.viewer.get_or_init(|| login))
    }
}

fn permission(repository: &Repository, login: &str) -> Result<Option<String>> {
    let in_a_path =
        utf8_percent_encode(login, const { &NON_ALPHANUMERIC.remove(b'-').remove(b'_') });
    match repository.get::<Value>(&format!("collaborators/{in_a_path}/permission")) {
        Ok(answer) => Ok(answer["permission"].as_str().map(String::from)),
        Err(error) if has_status(&error, 404) => Ok(Some("none".into())),
        // Only those who can write are told.
        Err(error) if has_status(&error, 403) => Ok(None),
        Err(error) => Err(error.context(format!(
            "cannot tell whether @{login} can write to the repository"
        ))),
    }
}
