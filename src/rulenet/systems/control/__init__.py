"""What XCS and YCS share for real numbers and environments."""
