"""PairNets beside their peers. Run `python -m bench.pairnet --help`."""
