"""The anticipatory classifier systems, which learn what each action changes."""
