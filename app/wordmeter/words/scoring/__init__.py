"""How atypical a series is: its traits, the fleet's baseline for them, and a meter's own past."""
