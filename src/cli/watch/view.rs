//! Draws the dashboard at any size. Everything is one line high, and is cut at the edge.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table, TableState};

use super::dashboard::{Dashboard, InputMode};
use crate::engine::{JobResult, State};
use crate::report::listing;
use crate::text;

const KEYS: &str = "↑↓ select  p pause  s steer  r resume  x stop  q quit";

pub fn draw(frame: &mut Frame, dashboard: &Dashboard) {
    let (detail, height) = (&dashboard.detail, usize::from(frame.area().height));
    let tall = |lines: usize| Constraint::Length(lines.clamp(1, (height / 4).max(1)) as u16 + 1);
    let [body, footer] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    let [jobs, summary, agents, findings, journey] = Layout::vertical([
        tall(dashboard.jobs.len()),
        Constraint::Length(4),
        tall(detail.agents.len()),
        tall(detail.findings.len()),
        Constraint::Fill(1),
    ])
    .areas(body);
    job_table(frame, dashboard, jobs);
    match dashboard
        .jobs
        .get(dashboard.selected)
        .map(|job| &job.summary)
    {
        Some(job) => {
            panel(
                frame,
                summary,
                &job.topic,
                &[job.detail.clone(), listing::stages(job), job.totals()],
                "",
            );
        }
        None => panel(
            frame,
            summary,
            "No jobs",
            &[],
            "Start one with: paircode drive \"topic\"",
        ),
    }
    panel(frame, agents, "Agents", &detail.agents, "none at work");
    panel(
        frame,
        findings,
        &format!("Open findings ({})", detail.findings.len()),
        &detail.findings,
        "none",
    );
    let latest = detail
        .journey
        .len()
        .saturating_sub(usize::from(journey.height.saturating_sub(1)));
    panel(frame, journey, "Journey", &detail.journey[latest..], "");
    let line = match &dashboard.input {
        InputMode::Steering(words) => format!(
            "steer (Enter sends, Esc drops): {}█",
            text::tail(words, usize::from(footer.width.saturating_sub(34)))
        ),
        InputMode::ConfirmStop => "stop this job? y/n".into(),
        InputMode::Keys if dashboard.message.is_empty() => KEYS.into(),
        InputMode::Keys => text::line(&dashboard.message, 300),
    };
    frame.render_widget(Paragraph::new(line).reversed(), footer);
}

fn job_table(frame: &mut Frame, dashboard: &Dashboard, area: Rect) {
    let rows = dashboard.jobs.iter().map(|job| {
        let color = match job.summary.state {
            State::Running => Color::Green,
            State::Queued | State::Paused | State::Waiting => Color::Yellow,
            State::Failed => Color::Red,
            State::Done
                if matches!(
                    job.summary.for_people.result,
                    Some(JobResult::NeedsYou | JobResult::Held | JobResult::Untested)
                ) =>
            {
                Color::Yellow
            }
            State::Done | State::Stopped => Color::Reset,
        };
        let project = job
            .dir
            .project
            .root()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let cells = [
            text::line(&project, 40),
            text::line(job.dir.name.as_str(), 80),
            job.summary.findings.open.to_string(),
            job.summary.calls.to_string(),
        ];
        Row::new(
            [Cell::from(job.summary.standing()).fg(color)]
                .into_iter()
                .chain(cells.map(Cell::from)),
        )
    });
    let widths = [
        Constraint::Length(11),
        Constraint::Fill(1),
        Constraint::Fill(3),
        Constraint::Length(5),
        Constraint::Length(6),
    ];
    let table = Table::new(rows, widths)
        .header(Row::new(["state", "project", "focus", "open", "calls"]).bold());
    let table = table
        .row_highlight_style(Style::new().bold())
        .highlight_symbol("> ");
    frame.render_stateful_widget(
        table,
        area,
        &mut TableState::new().with_selected(dashboard.selected),
    );
}

fn panel(frame: &mut Frame, area: Rect, title: &str, lines: &[String], if_none: &str) {
    let mut lines: Vec<_> = lines
        .iter()
        .take(usize::from(area.height))
        .map(|line| Line::from(text::line(line, 400)))
        .collect();
    if lines.is_empty() {
        lines.push(Line::from(if_none.to_owned()).dim());
    }
    let block = Block::new()
        .borders(Borders::TOP)
        .title(format!("{} ", text::line(title, 200)).bold());
    frame.render_widget(Paragraph::new(lines).block(block), area);
}
