"""What hc's layers and example networks mean, in plain PyTorch real arithmetic.

Run in float64, this is the oracle of the tests and the benchmarks.
"""
