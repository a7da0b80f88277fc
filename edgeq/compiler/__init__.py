"""The compiled model: its profiles, its plans and their tuning."""
