//! What each call is given: a shell, the web, a model, and the host's conversation.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn all_stages(change: impl FnOnce(&mut Choices)) -> Sim {
    job(StageKind::ALL, &["a"], change)
}

/// Something about each of an agent's calls at one step, in order.
fn each<T>(sim: &mut Sim, agent: &str, step: Step, read: impl Fn(&CallSpec) -> T) -> Vec<T> {
    sim.run(World::new(lean));
    let is_wanted = |spec: &&CallSpec| spec.agent.id == id(agent) && spec.id.order.step == step;
    sim.specs.iter().filter(is_wanted).map(read).collect()
}

fn place(spec: &CallSpec) -> (Access, bool) {
    (spec.access, spec.workplace == Workplace::JobsCopy)
}

#[test]
fn alpha_has_a_shell_in_every_stage_and_the_jobs_copy_only_in_execute() {
    let places = each(&mut all_stages(|_| {}), "alpha", Step::Draft, place);
    let (on_a_copy, on_the_jobs) = ((Access::Shell, false), (Access::Shell, true));
    assert_eq!(places, [on_a_copy, on_a_copy, on_the_jobs, on_a_copy]);
}

#[rstest]
#[case::no_confinement(|machine: &mut Machine| machine.confines = false)]
#[case::no_git(|machine: &mut Machine| machine.copies = false)]
fn alpha_only_reads_where_a_copy_cannot_be_had_or_run(#[case] lack: fn(&mut Machine)) {
    let mut sim = plan(&["a"]).on_machine(lack);
    let places = each(&mut sim, "alpha", Step::Draft, place);
    assert_eq!(places, [(Access::Read, false)]);
}

#[test]
fn a_cli_that_loads_instructions_never_judges_under_alphas() {
    let mut sim = all_stages(|_| {}).on_machine(|machine| {
        let vendors = machine.vendors.values_mut();
        vendors.for_each(|vendor| vendor.loads_instructions = true);
    });
    let restored = each(&mut sim, "a", Step::Review, |it| it.restores_instructions);
    assert_eq!(restored, [false, false, true, true]);
}

#[rstest]
#[case(None, [true, true, false, false])]
#[case(Some(vec![]), [false; 4])]
#[case(Some(vec![StageKind::Execute]), [false, false, true, false])]
fn the_web_is_on_in_the_chosen_stages(
    #[case] chosen: Option<Vec<StageKind>>,
    #[case] expected: [bool; 4],
    #[values(("alpha", Step::Draft), ("a", Step::Review))] call: (&str, Step),
) {
    let mut sim = all_stages(|choices| choices.web = chosen);
    assert_eq!(each(&mut sim, call.0, call.1, |spec| spec.web), expected);
}

/// Alpha has the model "strong", and builds with "fast" at low effort.
fn with_two_models(flow: &[StageKind]) -> Sim {
    let mut settings = job(flow, &["a"], |_| {}).focus.settings;
    let alpha = &mut settings.roster.alpha;
    settings.roster.fallback = Some(Agent {
        id: AgentId::fallback(),
        ..alpha.clone()
    });
    alpha.options.model = Some("strong".into());
    let building = StageOptions {
        model: Some("fast".into()),
        effort: Some(Effort::Low),
    };
    alpha.options.stages.insert(StageKind::Execute, building);
    Sim::new(Brief::default(), settings)
}

#[test]
fn a_stage_has_its_own_model_and_effort() {
    let mut sim = with_two_models(&[StageKind::Plan, StageKind::Execute, StageKind::Ask]);
    let chosen = |spec: &CallSpec| (spec.agent.label(), spec.agent.options.effort);
    let (strong, fast) = (
        ("any:strong".to_owned(), None),
        ("any:fast".to_owned(), Some(Effort::Low)),
    );
    let calls = each(&mut sim, "alpha", Step::Draft, chosen);
    assert_eq!(calls, [strong.clone(), fast, strong]);
}

#[test]
fn a_limit_on_one_stages_model_does_not_keep_alpha_out_of_the_next() {
    let mut sim = with_two_models(&[StageKind::Plan, StageKind::Execute]);
    sim.run(World::new(|order| {
        if order.agent == AgentId::alpha() && !order.writes {
            return CallResult::Failed(Failure {
                resets_at: Some(at(500_000)),
                ..Failure::new(FailureKind::Quota, "the weekly limit of strong")
            });
        }
        lean(order)
    }));
    let writers = sim
        .specs
        .iter()
        .filter(|it| it.id.order.step == Step::Draft);
    let writers = writers.filter(|spec| spec.agent.id.is_alpha());
    let writers: Vec<_> = writers.map(|spec| spec.agent.label()).collect();
    assert_eq!(writers, ["any:strong", "any", "any:fast"]);
}

#[rstest]
#[case::it_works(None, &[true, false])]
#[case::it_is_gone(Some(FailureKind::Unknown), &[true, false, false])]
#[case::a_flag_is_refused(Some(FailureKind::Missing), &[true, false, false])]
#[case::it_is_too_long(Some(FailureKind::TooLong), &[true, false, false])]
#[case::a_limit_is_no_fault_of_the_branch(Some(FailureKind::RateLimit), &[true, true, false])]
fn only_alphas_first_draft_branches_off_the_conversation(
    #[case] mut first_failure: Option<FailureKind>,
    #[case] expected: &[bool],
) {
    let brief = Brief {
        conversation: Some(Conversation {
            cli: "any".into(),
            id: "1".into(),
        }),
        ..Brief::default()
    };
    let flow = [StageKind::Research, StageKind::Plan];
    let mut sim = Sim::new(brief, job(&flow, &["a"], |_| {}).focus.settings);
    sim.run(World::new(|order| {
        let failure = first_failure.take_if(|_| order.agent.is_alpha());
        failure.map_or_else(|| lean(order), failed)
    }));
    let (alphas, peers): (Vec<_>, Vec<_>) = sim.specs.iter().partition(|it| it.agent.id.is_alpha());
    let branched: Vec<_> = alphas.iter().map(|it| it.branches_off.is_some()).collect();
    assert_eq!(branched, expected);
    assert!(alphas.iter().all(|spec| spec.halvings == 0));
    assert!(peers.iter().all(|spec| spec.branches_off.is_none()));
    assert_eq!(sim.focus.outcome(), Outcome::Agreed);
}

#[rstest]
#[case(Access::Read, false, &[ToolUse::Read])]
#[case(Access::Read, true, &[ToolUse::Read, ToolUse::Web])]
#[case(Access::Edit, false, &[ToolUse::Read, ToolUse::Edit])]
#[case(Access::Shell, false, &[ToolUse::Read, ToolUse::Edit, ToolUse::Command, ToolUse::Other])]
fn a_request_for_permission_is_answered_from_the_access(
    #[case] access: Access,
    #[case] web: bool,
    #[case] expected: &[ToolUse],
) {
    use ToolUse::*;
    let mut tools = vec![
        Read,
        Edit,
        EditElsewhere,
        Command,
        Web,
        Denied,
        ChangeOfMode,
        Other,
    ];
    tools.retain(|tool| Allowance { access, web }.permits(*tool));
    assert_eq!(tools, expected);
}
