"""Dependency parsers: the transition parser of de Lhoneux et al. (2017), and a biaffine one."""
