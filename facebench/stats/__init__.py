"""Measures, intervals and paired tests."""
