//! Where credentials are kept, and which of them are one agent's own.

use std::path::PathBuf;

use crate::engine::Agent;
use crate::store::env::Env;
use crate::store::secrets;

/// The usual places of credentials, relative to the home folder. Each comes after the variable that
/// moves it, if there is one.
pub(super) const FILES: &[(&str, &str)] = &[
    ("", ".ssh"),
    ("GNUPGHOME", ".gnupg"),
    ("", ".git-credentials"),
    ("", ".config/git/credentials"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("GLAB_CONFIG_DIR", ".config/glab-cli"),
    ("", ".config/hub"),
    ("", ".aws"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
    ("", ".kube"),
    ("KUBECONFIG", ".kube/config"),
    ("", ".docker/config.json"),
    ("", ".config/containers/auth.json"),
    ("", ".oci"),
    ("", ".fly"),
    ("", ".config/doctl"),
    ("", ".config/rclone"),
    ("", ".s3cfg"),
    ("", ".terraform.d/credentials.tfrc.json"),
    ("", ".vault-token"),
    ("", ".pgpass"),
    ("", ".my.cnf"),
    ("", ".pypirc"),
    ("", ".env"),
    ("", ".cache/huggingface/token"),
    ("", ".config/github-copilot"),
    ("", ".config/op"),
    ("", ".config/sops"),
    ("PASSWORD_STORE_DIR", ".password-store"),
    ("", ".local/share/keyrings"),
    ("", "Library/Keychains"),
    // Browsers keep cookies, those of `paircode web` among them.
    ("", ".mozilla"),
    ("", ".config/mozilla"),
    ("", ".librewolf"),
    ("", ".zen"),
    ("", ".config/BraveSoftware"),
    ("", ".config/microsoft-edge"),
    ("", ".config/opera"),
    ("", ".config/vivaldi"),
    ("", ".config/google-chrome-beta"),
    ("", ".config/google-chrome-unstable"),
    ("", ".local/share/epiphany"),
    ("", ".local/share/qutebrowser"),
    ("", ".var/app"),
    ("", "snap/brave"),
    ("", "snap/chromium"),
    ("", "snap/firefox"),
    ("", "snap/opera"),
    ("", "snap/vivaldi"),
    ("", "Library/Application Support/Arc"),
    ("", "Library/Application Support/BraveSoftware"),
    ("", "Library/Application Support/Chromium"),
    ("", "Library/Application Support/Microsoft Edge"),
    ("", "Library/Containers/com.apple.Safari"),
    ("", "Library/Cookies"),
    ("", "Library/Safari"),
    ("", ".config/google-chrome"),
    ("", ".config/chromium"),
    ("", "Library/Application Support/Google/Chrome"),
    ("", "Library/Application Support/Firefox"),
    ("", ".bash_history"),
    ("", ".zsh_history"),
];

// The next three lists hold prefixes of variable names.
pub(super) const AWS: &[&str] = &["AWS_"];
pub(super) const GOOGLE_CLOUD: &[&str] = &["GOOGLE_", "GCLOUD_", "CLOUDSDK_"];
pub(super) const MODEL_PROVIDERS: &[&str] = &[
    "ANTHROPIC_",
    "AZURE_API_",
    "AZURE_OPENAI_",
    "CEREBRAS_",
    "COHERE_",
    "DASHSCOPE_",
    "DEEPSEEK_",
    "FIREWORKS_",
    "GEMINI_",
    "GOOGLE_API_",
    "GOOGLE_GENERATIVE_",
    "GROQ_",
    "MISTRAL_",
    "MOONSHOT_",
    "OLLAMA_",
    "OPENAI_",
    "OPENROUTER_",
    "PERPLEXITY_",
    "TOGETHER",
    "XAI_",
];
/// The credentials that belong to one agent, and are kept from the others.
#[derive(Default)]
pub struct OwnCredentials {
    /// The prefixes of the names of the agent's variables.
    pub variables: Vec<String>,
    /// The files and folders of the agent's login and its other state.
    pub files: Vec<PathBuf>,
}

impl OwnCredentials {
    pub(super) fn new(variables: &[&str], files: Vec<PathBuf>) -> Self {
        let variables = variables.iter().map(ToString::to_string).collect();
        Self { variables, files }
    }

    /// Returns the credentials for a CLI that serves many providers. It gets the keys of the
    /// provider that starts its model's name, as in `deepseek/…`, or else the keys of all.
    pub(super) fn of_the_provider(agent: &Agent, env: &Env, files: Vec<PathBuf>) -> Self {
        let model = agent
            .options
            .model
            .as_deref()
            .filter(|_| agent.options.stages.is_empty());
        let provider = model
            .and_then(|it| it.split_once('/'))
            .map_or("", |(provider, _)| provider);
        let start = format!("{}_", provider.to_ascii_uppercase());
        let mut own = match MODEL_PROVIDERS.iter().find(|it| **it == start) {
            Some(start) => Self::new(&[start], files),
            None => Self::new(MODEL_PROVIDERS, files),
        };
        if provider.contains("bedrock") {
            own.add_cloud(AWS, env, ".aws");
        } else if provider.contains("vertex") {
            own.add_cloud(GOOGLE_CLOUD, env, ".config/gcloud");
        }
        own
    }

    /// Returns the names of the agent's variables in `env` that hold a secret.
    pub(super) fn secrets_in<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = &'a String> {
        let is_own = |name: &str| self.variables.iter().any(|start| name.starts_with(start));
        let variables = env.0.iter();
        variables
            .filter(move |(name, value)| is_own(name) && secrets::is_secret(name, value))
            .map(|(name, _)| name)
    }

    /// Adds the variables and files of a cloud that serves the agent's model.
    pub(super) fn add_cloud(&mut self, variables: &[&str], env: &Env, folder: &str) {
        self.variables
            .extend(variables.iter().map(ToString::to_string));
        let there = FILES.iter().filter(|(_, usual)| usual.starts_with(folder));
        self.files.extend(there.flat_map(|file| places(file, env)));
    }
}

pub(super) fn places((variable, usual): &(&str, &str), env: &Env) -> Vec<PathBuf> {
    let mut places = vec![env.home(usual)];
    places.extend(
        env.get(variable)
            .into_iter()
            .flat_map(std::env::split_paths),
    );
    let in_config = usual.strip_prefix(".config/");
    places.extend(in_config.map(|rest| env.dir("XDG_CONFIG_HOME", ".config").join(rest)));
    places
}
