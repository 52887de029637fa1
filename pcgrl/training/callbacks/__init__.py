"""What happens around the updates: checkpoints, logs, reports and the live view."""
