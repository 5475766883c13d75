fn main() -> std::process::ExitCode {
    pgscanviz::cli::main()
}
