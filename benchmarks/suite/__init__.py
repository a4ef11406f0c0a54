"""Compares Tilewright with its peers. docs/performance.md gives the method."""
