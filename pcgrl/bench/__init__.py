"""The benchmarks behind `pcgrl bench`."""
