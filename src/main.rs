fn main() -> std::process::ExitCode {
    paircode::main()
}
