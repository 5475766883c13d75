fn main() -> std::process::ExitCode {
    pgscanviz::main()
}
