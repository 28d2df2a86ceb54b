//! Systems that lack a means of confinement, as Bubblewrap makes them up.

use crate::kit::api::{Api, Say};
use crate::kit::real::{agreeable, as_peer};
use crate::kit::*;

/// A seccomp filter with which `landlock_create_ruleset` fails as on a kernel that lacks it.
fn filter_out_landlock() -> Vec<u8> {
    let load_the_calls_number = (0x20, 0, 0);
    let skip_one_unless_landlock = (0x15, 1, 444);
    let fail_with_enosys = (0x06, 0, 0x0005_0000 + 38);
    let allow = (0x06, 0, 0x7fff_0000);
    let program: [(u16, u8, u32); 4] = [
        load_the_calls_number,
        skip_one_unless_landlock,
        fail_with_enosys,
        allow,
    ];
    let mut bytes = vec![];
    for (code, skip_if_false, operand) in program {
        bytes.extend(code.to_ne_bytes());
        bytes.extend([0, skip_if_false]);
        bytes.extend(operand.to_ne_bytes());
    }
    bytes
}

/// Runs paircode under Bubblewrap with `options`. The daemon that it starts inherits them.
fn run_under(world: &World, options: &str, arguments: &str) -> Ran {
    let script = format!("bwrap --dev-bind / / {options} \"$0\" {arguments}");
    finish(&mut world.command("sh", &["-c", &script, BINARY]))
}

#[test]
fn without_landlock_nobody_is_paid_for_execute_until_the_user_allows_it() {
    let world = World::new(&["a"], "alpha/*/draft/*) echo x > new;;");
    write(&world.dir.join("filter"), filter_out_landlock());
    let drive = || {
        let arguments = "drive 'a topic' --flow execute --autopilot";
        run_under(&world, "--seccomp 3 3<../filter", arguments)
    };

    let refused = drive();
    assert_ne!(refused.code, 0);
    has(&(refused.out + &refused.err), "unconfined: true");
    assert_eq!(world.calls(""), [""; 0]);

    world.config("unconfined: true\n");
    has(&drive().exits(0).out, "nothing is confined");
    assert_eq!(world.read("new"), "x\n");
}

#[test]
fn a_review_by_a_codex_that_could_run_nothing_does_not_count() {
    let api = Api::start(|asked| match asked.tool_results {
        0 => Say::Shell("ls".into()),
        _ => agreeable(asked),
    });
    let mut world = as_peer("codex", ", mode: opinion-only", &api);
    // Then it has only its own sandbox, which needs a user namespace.
    world.set("PAIRCODE_CONFINEMENT", "off");
    let no_namespaces = "--unshare-user --disable-userns --cap-drop ALL";
    let arguments = "drive 'a topic' --flow ask --autopilot";
    let said = run_under(&world, no_namespaces, arguments).exits(3).out;
    has(&said, "its own sandbox cannot start here");
}
