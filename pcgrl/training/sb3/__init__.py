"""All the code that depends on the insides of Stable-Baselines3."""
