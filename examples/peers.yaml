# Copy this to .paircode/peers.yaml, or to the per-user folder for all projects, and keep what you need.
# docs/reference/configuration.md has every key.
alpha:
  cli: claude
  model: opus
  effort: high
  stages: {execute: sonnet}   # plans with the strongest, builds with a faster one
  reserve: 20%                # of each limit, for your morning
  fallback: {cli: codex}      # takes over while alpha is out of quota

peers:
  - id: codex
    cli: codex
    mode: pair-code           # runs the code in its own copy, and proves its findings
    priority: high
    daily_budget_requests: 200

  - id: gemini
    cli: gemini
    model: gemini-2.5-pro

  - id: local
    cli: ollama
    model: qwen2.5-coder:7b
    priority: low
