"""Distributions, scales, evidence, the rule and errors: what every verb stands on."""
