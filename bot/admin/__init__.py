"""What operators need: retention, erasure, restores, metrics, the model budget and outage alerts."""
