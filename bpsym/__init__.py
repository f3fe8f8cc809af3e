"""bpsym derives backpropagation step by step, and checks every line."""
