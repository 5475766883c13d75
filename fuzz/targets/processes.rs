#![no_main]

pgscanviz_fuzz::target!(processes);
